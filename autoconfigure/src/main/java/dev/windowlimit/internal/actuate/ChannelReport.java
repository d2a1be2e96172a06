package dev.windowlimit.internal.actuate;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelStatus;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A channel as the endpoint shows it. Maps, so that no Jackson version or setting changes it. */
final class ChannelReport {

  private ChannelReport() {}

  static Map<String, Object> of(ChannelStatus status) {
    Map<String, Object> report = local(status.channel(), status.used(), status.queuedHere());
    report.put("redisReachable", true);
    report.put(
        "backlog",
        Map.of("messages", status.backlog().messages(), "requests", status.backlog().requests()));
    report.put("pausedSeconds", secondsUp(status.pausedFor()));
    report.put("closedSeconds", secondsUp(status.closedFor()));
    return report;
  }

  /** What this gateway knows by itself. */
  static Map<String, Object> withoutRedis(ChannelLimiter limiter) {
    Map<String, Object> report = local(limiter.channel(), Map.of(), limiter.queued());
    report.put("redisReachable", false);
    return report;
  }

  private static Map<String, Object> local(Channel channel, Map<String, Long> used, int queued) {
    Map<String, Object> limits = new LinkedHashMap<>();
    channel.limits().forEach(each -> limits.put(each.name(), limit(each, used.get(each.name()))));
    Map<String, Object> report = new LinkedHashMap<>();
    report.put("id", channel.id());
    report.put("name", channel.name());
    report.put("limits", limits);
    report.put("queuedHere", queued);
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
    return duration.plusSeconds(1).minusNanos(1).toSeconds();
  }
}
