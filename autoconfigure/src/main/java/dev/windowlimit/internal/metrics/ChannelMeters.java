package dev.windowlimit.internal.metrics;

import static dev.windowlimit.internal.metrics.WaitObserver.lowerCase;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.stream.Collectors.toSet;

import dev.windowlimit.internal.engine.LimiterListener.Gauges;
import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Sender;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The meters of one channel. Recording takes no lock and asks no registry, but the first time. */
final class ChannelMeters {

  private static final Duration[] WAIT_BUCKETS =
      LongStream.of(10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000, 300_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);

  /** The meters of one route, or of one sender in Java. The timers come as they are needed. */
  private record Series(Tags tags, Map<Outcome, Counter> messages, Map<Priority, Timer> waits) {}

  private final MeterRegistry registry;
  private final Gauges gauges;
  private final String tag;
  private final Gauge queued;
  private final Map<String, Gauge> usage = new HashMap<>();
  private final Map<String, Series> real = new ConcurrentHashMap<>();
  private final Map<String, Series> dryRun = new ConcurrentHashMap<>();
  private Set<String> routeIds = Set.of();
  private boolean closed;

  ChannelMeters(MeterRegistry registry, Gauges gauges, String tag) {
    this.registry = registry;
    this.gauges = gauges;
    this.tag = tag;
    this.queued =
        Gauge.builder("window.limit.queued", gauges, Gauges::queued)
            .description("Requests that wait on this gateway")
            .tag("channel", tag)
            .register(registry);
  }

  String tag() {
    return tag;
  }

  void record(Sender sender, Outcome outcome, long messages, long waitedMicros) {
    Series series = seriesLike(sender).get(sender.name());
    if (series == null) {
      series = open(sender);
      if (series == null) {
        return;
      }
    }
    Objects.requireNonNull(series.messages().get(outcome)).increment((double) messages);
    // Timing those that never queued would cost on every request, and bury the waits in zeros.
    if (outcome == Outcome.DELAYED) {
      Timer wait = series.waits().get(sender.priority());
      if (wait == null) {
        wait = openTimer(sender, series);
      }
      if (wait != null) {
        wait.record(waitedMicros, MICROSECONDS);
      }
    }
  }

  /**
   * Follows the channel's limits and routes. A route's meters start at zero, before its first
   * request, because Prometheus sees no increase in a series that is born with a count.
   */
  synchronized void update(Set<Sender> routes) {
    Set<String> limits =
        gauges.channel().limits().stream()
            .filter(Limit::isShared)
            .map(Limit::name)
            .collect(toSet());
    for (String limit : List.copyOf(usage.keySet())) {
      if (!limits.contains(limit)) {
        registry.remove(Objects.requireNonNull(usage.remove(limit)));
      }
    }
    limits.forEach(limit -> usage.computeIfAbsent(limit, this::usageGauge));

    Set<String> ids = routes.stream().map(Sender::name).collect(toSet());
    routeIds.stream().filter(id -> !ids.contains(id)).forEach(this::drop);
    routeIds = ids;
    for (Sender route : routes) {
      Series series = open(route);
      if (series != null && !route.maxWait().isZero()) {
        openTimer(route, series);
      }
    }
  }

  synchronized void close() {
    closed = true;
    registry.remove(queued);
    usage.values().forEach(registry::remove);
    List.copyOf(real.keySet()).forEach(this::drop);
    List.copyOf(dryRun.keySet()).forEach(this::drop);
  }

  private void drop(String sender) {
    for (Map<String, Series> all : List.of(real, dryRun)) {
      Series series = all.remove(sender);
      if (series != null) {
        series.messages().values().forEach(registry::remove);
        series.waits().values().forEach(registry::remove);
      }
    }
  }

  private Gauge usageGauge(String limit) {
    return Gauge.builder("window.limit.usage", gauges, watched -> watched.usage(limit))
        .description("The share of a limit that all gateways together have used")
        .tags("channel", tag, "limit", limit)
        .register(registry);
  }

  private synchronized @Nullable Series open(Sender sender) {
    return closed
        ? null
        : seriesLike(sender).computeIfAbsent(sender.name(), name -> series(sender));
  }

  private Series series(Sender sender) {
    Tags tags = Tags.of("channel", tag, "route", sender.name(), "dry.run", "" + sender.dryRun());
    Map<Outcome, Counter> counters = new EnumMap<>(Outcome.class);
    for (Outcome outcome : Outcome.values()) {
      counters.put(
          outcome,
          Counter.builder("window.limit.messages")
              .description("Messages, by what became of their request")
              .tags(tags.and("outcome", lowerCase(outcome)))
              .register(registry));
    }
    return new Series(tags, counters, new ConcurrentHashMap<>());
  }

  private synchronized @Nullable Timer openTimer(Sender sender, Series series) {
    return closed
        ? null
        : series.waits().computeIfAbsent(sender.priority(), of -> timer(series, of));
  }

  private Timer timer(Series series, Priority priority) {
    return Timer.builder("window.limit.wait")
        .description("The waits of requests that queued and then got room")
        .tags(series.tags().and("priority", lowerCase(priority)))
        .serviceLevelObjectives(WAIT_BUCKETS)
        .register(registry);
  }

  private Map<String, Series> seriesLike(Sender sender) {
    return sender.dryRun() ? dryRun : real;
  }
}
