package dev.windowlimit.internal.metrics;

import static dev.windowlimit.internal.metrics.WaitObserver.lowerCase;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Sharing;
import dev.windowlimit.policy.Priority;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The meters of one route, or of one sender in Java, for each of its channel's callers. */
final class SenderMeters {

  /**
   * The tag's value on a channel without share-by. Micrometer's Prometheus registry drops a series
   * whose tag keys differ from its namesakes', and Prometheus takes an empty label for none.
   */
  private static final String NO_CALLER = "";

  private static final Duration[] WAIT_BUCKETS =
      LongStream.of(10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000, 300_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);

  private record Series(Tags tags, Map<Outcome, Counter> messages, Map<Priority, Timer> waits) {}

  private final MeterRegistry registry;
  private final Tags tags;
  private final Map<String, Series> byCaller = new ConcurrentHashMap<>();
  private final Set<Priority> timed = EnumSet.noneOf(Priority.class);

  SenderMeters(MeterRegistry registry, Tags tags, Channel channel) {
    this.registry = registry;
    this.tags = tags;
    follow(channel);
  }

  void record(String caller, Priority priority, Outcome outcome, long messages, long waitedMicros) {
    Series series = seriesOf(caller);
    if (series == null) {
      return;
    }
    Objects.requireNonNull(series.messages().get(outcome)).increment((double) messages);
    // Timing those that never queued would cost on every request, and bury the waits in zeros.
    if (outcome == Outcome.DELAYED) {
      if (!series.waits().containsKey(priority)) {
        time(priority);
      }
      Timer wait = series.waits().get(priority);
      if (wait != null) {
        wait.record(waitedMicros, MICROSECONDS);
      }
    }
  }

  /** A request can outlast the refresh that removed its caller, or added or removed share-by. */
  private @Nullable Series seriesOf(String caller) {
    Series series = byCaller.get(caller);
    return series != null ? series : byCaller.getOrDefault(Sharing.OTHER, byCaller.get(NO_CALLER));
  }

  /** Makes the timers of a priority, which has none until it may have to wait. */
  synchronized void time(Priority priority) {
    timed.add(priority);
    byCaller.values().forEach(this::addTimers);
  }

  synchronized void follow(Channel channel) {
    Set<String> callers = callersOf(channel.sharing());
    callers.forEach(caller -> byCaller.computeIfAbsent(caller, this::series));
    keepOnly(callers);
  }

  synchronized void close() {
    keepOnly(Set.of());
  }

  private static Set<String> callersOf(@Nullable Sharing sharing) {
    if (sharing == null) {
      return Set.of(NO_CALLER);
    }
    Set<String> callers = new HashSet<>(sharing.weights().keySet());
    callers.add(Sharing.OTHER);
    return Set.copyOf(callers);
  }

  private void keepOnly(Set<String> callers) {
    for (String caller : List.copyOf(byCaller.keySet())) {
      if (!callers.contains(caller)) {
        Series series = Objects.requireNonNull(byCaller.remove(caller));
        series.messages().values().forEach(registry::remove);
        series.waits().values().forEach(registry::remove);
      }
    }
  }

  private Series series(String caller) {
    Tags own = tags.and("caller", caller);
    Map<Outcome, Counter> counters = new EnumMap<>(Outcome.class);
    for (Outcome outcome : Outcome.values()) {
      counters.put(
          outcome,
          Counter.builder("window.limit.messages")
              .description("Messages, by what became of their request")
              .tags(own.and("outcome", lowerCase(outcome)))
              .register(registry));
    }
    Series series = new Series(own, counters, new ConcurrentHashMap<>());
    addTimers(series);
    return series;
  }

  private void addTimers(Series series) {
    timed.forEach(priority -> series.waits().computeIfAbsent(priority, of -> timer(series, of)));
  }

  private Timer timer(Series series, Priority priority) {
    return Timer.builder("window.limit.wait")
        .description("The waits of requests that queued and then got room")
        .tags(series.tags().and("priority", lowerCase(priority)))
        .serviceLevelObjectives(WAIT_BUCKETS)
        .register(registry);
  }
}
