package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Work;
import dev.windowlimit.policy.Priority;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** What share-by and max-concurrent cost, beside the same channel without them. */
final class Sharing implements Section {
  private static final int FEW = 2;
  private static final int MANY = 10_000;
  private static final Duration WAIT = Duration.ofSeconds(20);

  private enum Way {
    HTTP("HTTP | Channel | Callers | Requests", 64, 1_000, "250/50ms"),
    JAVA("`WindowLimiter` | Channel | Callers | Decisions", 256, 10_000, "1000/50ms");

    final String columns;
    final int openWithRoom;
    final int openInBacklog;

    /** Well below what the gateway can decide, so that it is the limit that makes the queue. */
    final String tightRate;

    Way(String columns, int openWithRoom, int openInBacklog, String tightRate) {
      this.columns = columns;
      this.openWithRoom = openWithRoom;
      this.openInBacklog = openInBacklog;
      this.tightRate = tightRate;
    }
  }

  private enum Pressure {
    ROOM("With room", 100_000),
    RATE("A backlog for the rate", 0),
    SLOTS("A backlog for 50 slots", 50);

    final String title;

    /** The max-concurrent of the cases that have one, or 0 if there are no such cases. */
    final int slots;

    Pressure(String title, int slots) {
      this.title = title;
      this.slots = slots;
    }
  }

  private record Case(Way way, Pressure pressure, boolean shared, boolean capped, int callers) {
    static Case without(Way way, Pressure pressure) {
      return new Case(way, pressure, false, false, FEW);
    }

    String id() {
      return "sharing-%s-%s-%s-%s-%s"
          .formatted(way, pressure, shared, capped, callers)
          .toLowerCase(Locale.ROOT);
    }

    String settings() {
      String rate = pressure == Pressure.RATE ? way.tightRate : Settings.AMPLE;
      return "limits: {only: {rate: %s}}, max-queued: 20000".formatted(rate)
          + (shared ? ", share-by: '" + Work.PER + "', weights: [{match: key-0, weight: 3}]" : "")
          + (capped ? ", max-concurrent: " + pressure.slots : "");
    }

    String title() {
      if (shared) {
        return capped ? "Both" : "`share-by`";
      }
      return capped ? "`max-concurrent`" : "Neither";
    }

    Traffic traffic(Gateway gateway) {
      int open = pressure == Pressure.ROOM ? way.openWithRoom : way.openInBacklog;
      return switch (way) {
        case HTTP ->
            gateway.requests(
                open, IntStream.range(0, callers).mapToObj(this::request).toArray(Request[]::new));
        case JAVA ->
            gateway.decisions(
                open, Work.Sends.to(id()).keys(callers).waiting(WAIT, Priority.NORMAL));
      };
    }

    private Request request(int caller) {
      return Request.of(id(), Request.ONE_MESSAGE, Request.JSON, "X-System: key-" + caller);
    }
  }

  @Override
  public void configure(Settings settings, Options options) {
    for (Case each : cases()) {
      settings.channel(each.id(), each.settings());
      settings.route(
          each.id(),
          Settings.windowLimit("channel: " + each.id() + ", max-wait: " + WAIT.toSeconds() + "s"));
    }
  }

  @Override
  public void run(Rig rig, Report report) {
    // Made once, or each turn would encode its 10,000 requests again.
    Map<Case, Traffic> traffic = new LinkedHashMap<>();
    cases().forEach(each -> traffic.put(each, each.traffic(rig.gateway())));
    Results<Case, Rounds.Turn> results =
        Rounds.on(rig, rig.options().brief())
            .admitting(traffic.keySet(), each -> Objects.requireNonNull(traffic.get(each)), report);
    for (Way way : Way.values()) {
      report.table(
          "Through "
              + way.columns
              + " a second | ÷ neither | Gateway CPU, µs each | Redis CPU, µs each");
      cases().stream()
          .filter(each -> each.way() == way)
          .forEach(each -> row(each, results, report));
    }
  }

  private static void row(Case each, Results<Case, Rounds.Turn> results, Report report) {
    Figure rate = results.of(each, Rounds.Turn::perSecond);
    Case without = Case.without(each.way(), each.pressure());
    report.row(
        each.pressure().title,
        each.title(),
        String.format(Locale.ROOT, "%,d", each.callers()),
        rate.median(),
        each.equals(without) ? "" : rate.over(results.of(without, Rounds.Turn::perSecond)),
        results.of(each, Rounds.Turn::gatewayMicros).median(),
        results.of(each, Rounds.Turn::redisMicros).median());
  }

  /** Without share-by a channel does not tell callers apart, so those cases have only a few. */
  private static List<Case> cases() {
    List<Case> cases = new ArrayList<>();
    for (Way way : Way.values()) {
      for (Pressure pressure : Pressure.values()) {
        cases.add(Case.without(way, pressure));
        if (pressure != Pressure.SLOTS) {
          cases.add(new Case(way, pressure, true, false, FEW));
          cases.add(new Case(way, pressure, true, false, MANY));
        }
        if (pressure != Pressure.RATE) {
          cases.add(new Case(way, pressure, false, true, FEW));
          cases.add(new Case(way, pressure, true, true, FEW));
          cases.add(new Case(way, pressure, true, true, MANY));
        }
      }
    }
    return cases;
  }
}
