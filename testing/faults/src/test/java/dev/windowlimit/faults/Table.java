package dev.windowlimit.faults;

import static java.util.stream.Collectors.joining;

import dev.windowlimit.testing.Call;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The table of results in the docs. */
final class Table {
  static final String PAGE = "docs/faults.md";

  private static final String START = "<!-- scripts/faults writes from here -->\n";
  private static final String END = "<!-- to here -->";
  private static final String HEAD =
      """

      | Fault | Runs | Worst window | Callers got | Recovery | Also |
      |---|--:|--:|---|--:|---|
      """;

  private Table() {}

  /** Replaces the rows of the faults that were run, and keeps the others. */
  static void write(List<Fault> catalogue, Map<Fault, Result> results) throws IOException {
    String page = Files.readString(Path.of(PAGE));
    int start = page.indexOf(START) + START.length();
    int end = page.indexOf(END);
    List<String> old = page.substring(start, end).lines().toList();
    String rows =
        catalogue.stream()
            .flatMap(fault ->
                results.containsKey(fault)
                    ? Stream.of(row(fault, results.get(fault)))
                    : old.stream().filter(line -> line.startsWith(key(fault))))
            .collect(joining("\n", HEAD, "\n\n"));
    Files.writeString(Path.of(PAGE), page.substring(0, start) + rows + page.substring(end));
  }

  static String row(Fault fault, Result result) {
    String failed = result.failures.isEmpty() ? "" : ", **" + result.failures.size() + " failed**";
    return String.join(
            " | ",
            key(fault) + fault.description(),
            result.runs + failed,
            worstWindow(result),
            statuses(result),
            longest(result.recoveries)
                .map(d -> String.format(Locale.ROOT, "%.1f s", d.toMillis() / 1000.0))
                .orElse(""),
            figures(result))
        + " |";
  }

  private static String key(Fault fault) {
    return "| `" + fault.name() + "`: ";
  }

  private static String worstWindow(Result result) {
    return result.windows.stream()
        .max(Comparator.comparingDouble(window -> (double) window.messages() / window.limit()))
        .map(window -> window.messages() + " of " + window.limit())
        .orElse("");
  }

  private static String statuses(Result result) {
    return result.statuses.entrySet().stream()
        .map(entry ->
            String.format(
                Locale.ROOT,
                "%s × %,d",
                entry.getKey() == Call.NO_ANSWER ? "no answer" : entry.getKey(),
                entry.getValue()))
        .collect(joining("; "));
  }

  private static String figures(Result result) {
    Stream<String> looseTimes =
        longest(result.uncertainties).filter(span -> span.toMillis() > 0).stream()
            .map(span -> "arrivals timed to within " + (span.toMillis() + 1) + " ms");
    return Stream.concat(
            result.figures.entrySet().stream()
                .map(entry -> entry.getKey().formatted(range(entry.getValue()))),
            looseTimes)
        .collect(joining("; "));
  }

  private static String range(List<Long> figures) {
    LongSummaryStatistics all = figures.stream().mapToLong(Long::longValue).summaryStatistics();
    return all.getMin() == all.getMax() ? "" + all.getMax() : all.getMin() + " to " + all.getMax();
  }

  private static Optional<Duration> longest(List<Duration> durations) {
    return durations.stream().max(Comparator.naturalOrder());
  }
}
