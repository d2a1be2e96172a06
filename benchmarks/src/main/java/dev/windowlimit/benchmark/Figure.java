package dev.windowlimit.benchmark;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** One value for each round. Figures are compared round by round, and only then summed up. */
record Figure(List<Double> rounds) {

  static <T> Figure of(List<T> samples, ToDoubleFunction<T> value) {
    return new Figure(samples.stream().map(value::applyAsDouble).toList());
  }

  /** Three significant digits. */
  static String text(double value) {
    if (!Double.isFinite(value)) {
      return "n/a";
    }
    BigDecimal rounded = new BigDecimal(value).round(new MathContext(3));
    return String.format(Locale.ROOT, "%,." + Math.clamp(rounded.scale(), 0, 4) + "f", rounded);
  }

  double quantile(double share) {
    List<Double> sorted = rounds.stream().sorted().toList();
    double position = share * (sorted.size() - 1);
    return (sorted.get((int) Math.floor(position)) + sorted.get((int) Math.ceil(position))) / 2;
  }

  double median() {
    return quantile(0.5);
  }

  double min() {
    return quantile(0);
  }

  double max() {
    return quantile(1);
  }

  Figure over(Figure other) {
    return new Figure(
        IntStream.range(0, rounds.size())
            .mapToObj(i -> rounds.get(i) / other.rounds.get(i))
            .toList());
  }

  Figure minus(Figure other) {
    return new Figure(
        IntStream.range(0, rounds.size())
            .mapToObj(i -> rounds.get(i) - other.rounds.get(i))
            .toList());
  }

  /** The median, with the lowest and highest round. */
  @Override
  public String toString() {
    return text(median())
        + (rounds.size() == 1 ? "" : " (" + text(min()) + " to " + text(max()) + ")");
  }
}
