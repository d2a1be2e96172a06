package dev.windowlimit.internal.metrics;

import static java.util.stream.Collectors.toSet;

import dev.windowlimit.internal.engine.LimiterListener.Gauges;
import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Sender;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The meters of one channel. Recording takes no lock and asks no registry, but the first time. */
final class ChannelMeters {

  final String tag;
  private final MeterRegistry registry;
  private final Gauges gauges;
  private final Gauge queued;
  private final Map<String, Gauge> usage = new HashMap<>();
  private final Map<String, SenderMeters> real = new ConcurrentHashMap<>();
  private final Map<String, SenderMeters> dryRun = new ConcurrentHashMap<>();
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

  void record(Sender sender, String caller, Outcome outcome, long messages, long waitedMicros) {
    SenderMeters meters = sendersLike(sender).get(sender.name());
    if (meters == null) {
      meters = open(sender);
    }
    if (meters != null) {
      meters.record(caller, sender.priority(), outcome, messages, waitedMicros);
    }
  }

  /**
   * Follows the channel's limits, callers and routes. A route's meters start at zero, before its
   * first request, because Prometheus sees no increase in a series that is born with a count.
   */
  synchronized void update(Set<Sender> routes) {
    Channel channel = gauges.channel();
    List<String> limits = sharedLimitsOf(channel);
    for (String limit : List.copyOf(usage.keySet())) {
      if (!limits.contains(limit)) {
        registry.remove(Objects.requireNonNull(usage.remove(limit)));
      }
    }
    limits.forEach(limit -> usage.computeIfAbsent(limit, this::usageGauge));

    Set<String> ids = routes.stream().map(Sender::name).collect(toSet());
    routeIds.stream().filter(id -> !ids.contains(id)).forEach(this::drop);
    routeIds = ids;
    senders().forEach(meters -> meters.follow(channel));
    for (Sender route : routes) {
      SenderMeters meters = open(route);
      if (meters != null && !route.maxWait().isZero()) {
        meters.time(route.priority());
      }
    }
  }

  synchronized void close() {
    closed = true;
    registry.remove(queued);
    usage.values().forEach(registry::remove);
    senders().forEach(SenderMeters::close);
  }

  private static List<String> sharedLimitsOf(Channel channel) {
    return Stream.concat(
            channel.limits().stream().filter(Limit::isShared).map(Limit::name),
            channel.maxConcurrent() > 0 ? Stream.of(Channel.MAX_CONCURRENT) : Stream.empty())
        .toList();
  }

  private void drop(String sender) {
    for (Map<String, SenderMeters> all : List.of(real, dryRun)) {
      SenderMeters meters = all.remove(sender);
      if (meters != null) {
        meters.close();
      }
    }
  }

  private Gauge usageGauge(String limit) {
    return Gauge.builder("window.limit.usage", gauges, watched -> watched.usage(limit))
        .description("The share of a limit that all gateways together have used")
        .tags("channel", tag, "limit", limit)
        .register(registry);
  }

  private synchronized @Nullable SenderMeters open(Sender sender) {
    if (closed) {
      return null;
    }
    Tags tags = Tags.of("channel", tag, "route", sender.name(), "dry.run", "" + sender.dryRun());
    return sendersLike(sender)
        .computeIfAbsent(sender.name(), _ -> new SenderMeters(registry, tags, gauges.channel()));
  }

  private Stream<SenderMeters> senders() {
    return Stream.concat(real.values().stream(), dryRun.values().stream());
  }

  private Map<String, SenderMeters> sendersLike(Sender sender) {
    return sender.dryRun() ? dryRun : real;
  }
}
