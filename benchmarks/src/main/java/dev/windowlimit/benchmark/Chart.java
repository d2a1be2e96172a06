package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Contender;
import java.awt.Color;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Path;
import java.util.Map;
import org.jfree.chart.ChartFactory;
import org.jfree.chart.ChartUtils;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.labels.ItemLabelAnchor;
import org.jfree.chart.labels.ItemLabelPosition;
import org.jfree.chart.labels.StandardCategoryItemLabelGenerator;
import org.jfree.chart.plot.CategoryPlot;
import org.jfree.chart.plot.PlotOrientation;
import org.jfree.chart.renderer.category.BarRenderer;
import org.jfree.chart.renderer.category.StandardBarPainter;
import org.jfree.chart.ui.TextAnchor;
import org.jfree.data.category.DefaultCategoryDataset;

/** A bar for each contender's median. */
record Chart(String title, Map<Contender, Figure> figures) {
  private static final Color OURS = new Color(0x1f6feb);
  private static final Color OTHERS = new Color(0xa8b1bb);

  void save(Path file) throws IOException {
    DefaultCategoryDataset data = new DefaultCategoryDataset();
    figures.forEach((contender, figure) ->
        data.addValue(
            new BigDecimal(figure.median(), new MathContext(3)), title, contender.title()));
    JFreeChart chart =
        ChartFactory.createBarChart(
            title, null, null, data, PlotOrientation.HORIZONTAL, false, false, false);
    chart.getTitle().setFont(chart.getTitle().getFont().deriveFont(15f));
    BarRenderer bars =
        new BarRenderer() {
          @Override
          public Color getItemPaint(int row, int column) {
            return data.getColumnKey(column).equals(Contender.OURS.title()) ? OURS : OTHERS;
          }
        };
    bars.setBarPainter(new StandardBarPainter());
    bars.setShadowVisible(false);
    bars.setDefaultItemLabelGenerator(new StandardCategoryItemLabelGenerator());
    bars.setDefaultItemLabelsVisible(true);
    ItemLabelPosition beside =
        new ItemLabelPosition(ItemLabelAnchor.OUTSIDE3, TextAnchor.CENTER_LEFT);
    bars.setDefaultPositiveItemLabelPosition(beside);
    bars.setDefaultNegativeItemLabelPosition(beside);
    CategoryPlot plot = chart.getCategoryPlot();
    plot.setRenderer(bars);
    plot.setBackgroundPaint(Color.WHITE);
    plot.setOutlineVisible(false);
    plot.getRangeAxis().setUpperMargin(0.15);
    plot.getRangeAxis().setVisible(false);
    plot.getDomainAxis().setMaximumCategoryLabelWidthRatio(0.4f);
    ChartUtils.saveChartAsPNG(file.toFile(), chart, 720, 50 + 34 * figures.size());
  }
}
