package dev.windowlimit.internal.actuate;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelStatus;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Sharing;
import dev.windowlimit.internal.model.Timing;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A channel as the endpoint shows it. Maps, so that no Jackson version or setting changes it. */
final class ChannelReport {

  private ChannelReport() {}

  /** Asks Redis. While that is away, the report has what this application knows by itself. */
  static CompletableFuture<Map<String, Object>> read(ChannelLimiter limiter) {
    return limiter
        .status()
        .thenApply(ChannelReport::of)
        .exceptionally(away -> common(limiter.channel(), Map.of(), limiter.queued(), false));
  }

  static Map<String, Object> of(ChannelStatus status) {
    Map<String, Object> report = common(status.channel(), status.used(), status.queuedHere(), true);
    if (status.channel().maxConcurrent() > 0) {
      report.put("open", status.open());
    }
    report.put(
        "backlog",
        Map.of("messages", status.backlog().messages(), "requests", status.backlog().requests()));
    report.put("pausedSeconds", secondsUp(status.pausedFor()));
    report.put("closedSeconds", secondsUp(status.closedFor()));
    return report;
  }

  private static Map<String, Object> common(
      Channel channel, Map<String, Long> used, int queued, boolean reachable) {
    Map<String, Object> limits = new LinkedHashMap<>();
    channel.limits().forEach(each -> limits.put(each.name(), limit(each, used.get(each.name()))));
    Map<String, Object> report = new LinkedHashMap<>();
    report.put("id", channel.id());
    report.put("name", channel.name());
    report.put("limits", limits);
    if (channel.maxConcurrent() > 0) {
      report.put("maxConcurrent", channel.maxConcurrent());
    }
    Sharing sharing = channel.sharing();
    if (sharing != null) {
      report.put("shareBy", sharing.by().toString());
      report.put("weights", new TreeMap<>(sharing.weights()));
    }
    report.put("queuedHere", queued);
    report.put("redisReachable", reachable);
    return report;
  }

  /** Overrides are only counted: what they match are {@code per} values. */
  private static Map<String, Object> limit(Limit limit, @Nullable Long used) {
    Map<String, Object> report = new LinkedHashMap<>();
    report.put("rate", limit.rate().toString());
    report.put("counts", limit.counts().name().toLowerCase(Locale.ROOT));
    if (used != null) {
      report.put("used", used);
    }
    if (!limit.isShared()) {
      report.put("per", limit.per());
      report.put("overrides", limit.overrides().size());
    }
    if (limit.reserve() > 0) {
      report.put("reserve", limit.reserve());
    }
    if (limit.zone() != null) {
      report.put("zone", limit.zone().getId());
    }
    if (limit.pace()) {
      report.put("pace", true);
    }
    return report;
  }

  private static long secondsUp(Duration duration) {
    return duration.isZero() ? 0 : Timing.seconds(Timing.micros(duration));
  }
}
