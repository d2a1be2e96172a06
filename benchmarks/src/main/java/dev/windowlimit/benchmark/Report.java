package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Contender;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one section found: Markdown, charts, and its rows of the table of targets. */
final class Report {
  private final StringBuilder text = new StringBuilder();
  private final List<String> notes = new ArrayList<>();
  private final Map<Object, String> failures = new LinkedHashMap<>();
  private final Map<String, String> targets = new LinkedHashMap<>();
  private final Map<String, Chart> charts = new LinkedHashMap<>();

  /** Starts a table. The columns are separated by {@code |}. */
  void table(String columns) {
    text.append("\n| ").append(columns).append(" |\n");
    text.append("|---".repeat(columns.split("\\|", -1).length)).append("|\n");
  }

  void row(Object... cells) {
    text.append(line(cells)).append('\n');
  }

  /** A column for each number, to follow a table's first heading. */
  static String columns(List<Integer> numbers) {
    return numbers.stream()
        .map(number -> String.format(Locale.ROOT, " | %,d", number))
        .collect(Collectors.joining());
  }

  /** A row of costs, each with its growth from the one before. Returns the steepest step. */
  double growthRow(String name, List<Figure> costs) {
    List<Object> cells = new ArrayList<>(List.of(name, costs.getFirst().median()));
    double steepest = 0;
    for (int i = 1; i < costs.size(); i++) {
      Figure cost = costs.get(i);
      double growth = cost.over(costs.get(i - 1)).median();
      cells.add(String.format(Locale.ROOT, "%s (×%.1f)", Figure.text(cost.median()), growth));
      steepest = Math.max(steepest, growth);
    }
    row(cells.toArray());
    return steepest;
  }

  /** The usual table of a contest in closed loops. */
  void turns(String unit, Results<Contender, Rounds.Turn> results) {
    table(
        "Limiter | "
            + unit
            + " a second | Window Limit ÷ this | Gateway CPU, µs each | Redis CPU, µs each | Refused, %");
    Figure ours = results.of(Contender.OURS, Rounds.Turn::perSecond);
    results
        .each(Rounds.Turn::perSecond)
        .forEach((contender, rate) ->
            row(
                contender.title(),
                rate,
                contender == Contender.OURS ? "" : ours.over(rate),
                results.of(contender, Rounds.Turn::gatewayMicros).median(),
                results.of(contender, Rounds.Turn::redisMicros).median(),
                100 * results.of(contender, Rounds.Turn::refusedShare).median()));
  }

  /** Marks the section as failed. It goes on, since its other figures help to find the cause. */
  void check(boolean holds, Object subject, Object seen) {
    if (!holds) {
      failures.putIfAbsent(subject, "FAILED: unexpected answers for " + subject + ": " + seen);
    }
  }

  boolean failed() {
    return !failures.isEmpty();
  }

  void note(String sentence) {
    notes.add(sentence);
  }

  void chart(String name, String title, Map<Contender, Figure> figures) {
    charts.put(name + ".png", new Chart(title, figures));
    text.append("\n![").append(title).append("](benchmarks/").append(name).append(".png)\n");
  }

  void target(String measure, Target target, Figure measured) {
    target(measure, target, measured.median(), measured.toString());
  }

  void target(String measure, Target target, double measured) {
    target(measure, target, measured, Figure.text(measured));
  }

  private void target(String measure, Target target, double value, String shown) {
    targets.put(
        measure, line(measure, target, shown, target.isMetBy(value) ? "met" : "**missed**"));
  }

  /** Judges Window Limit's ratio to the rival with the best median, if any of them ran. */
  void ratio(
      String measure, Target target, Map<Contender, Figure> figures, List<Contender> rivals) {
    Figure ours = Objects.requireNonNull(figures.get(Contender.OURS));
    figures.entrySet().stream()
        .filter(entry -> rivals.contains(entry.getKey()))
        .min(
            Comparator.comparingDouble(
                entry -> entry.getValue().median() * (target.upper() ? 1 : -1)))
        .ifPresent(best -> {
          Figure ratio = ours.over(best.getValue());
          String rival = rivals.size() > 1 ? ", against " + best.getKey().title() : "";
          target(measure, target, ratio.median(), ratio + rival);
        });
  }

  String markdown() {
    return text + (notes.isEmpty() ? "" : "\n" + String.join("\n", notes) + "\n");
  }

  /** Whole table rows, by their first cell. */
  Map<String, String> targets() {
    return targets;
  }

  Map<String, Chart> charts() {
    return charts;
  }

  @Override
  public String toString() {
    return markdown() + "\n" + String.join("\n", (failed() ? failures : targets).values());
  }

  private static String line(Object... cells) {
    return Stream.of(cells)
        .map(cell -> cell instanceof Double number ? Figure.text(number) : cell.toString())
        .collect(Collectors.joining(" | ", "| ", " |"));
  }
}
