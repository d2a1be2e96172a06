package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.queue.Forecast;
import dev.windowlimit.internal.redis.ErrorReply;
import java.util.HashSet;
import java.util.Set;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/**
 * Logs one line when the first channel loses Redis, one for each other kind of cause until the last
 * has it back, and one then. Limiter thread.
 */
final class OutageLog {

  private static final Log LOG = LogFactory.getLog(OutageLog.class);

  private static final String MEANWHILE = ", so each route does what its when-redis-fails says. ";

  /** All of this outage, not just the latest: two causes may take turns at every retry. */
  private final Set<String> loggedKinds = new HashSet<>();

  private int channelsWithoutRedis;

  void lost(Throwable cause) {
    channelsWithoutRedis++;
    stillLost(cause);
  }

  /** Takes a further failure of a channel that has lost Redis. */
  void stillLost(Throwable cause) {
    ErrorReply error = ErrorReply.in(cause);
    if (error == null) {
      if (loggedKinds.add("unreachable")) {
        Throwable root = NestedExceptionUtils.getMostSpecificCause(cause);
        LOG.warn("Redis cannot be reached" + MEANWHILE + "Cause: " + root);
      }
    } else if (loggedKinds.add(error.remedy())) {
      LOG.warn(
          "Redis answers %s with an error%s%s Cause: %s"
              .formatted(error.command(), MEANWHILE, error.remedy(), error.getMessage()));
    }
  }

  void regained() {
    if (--channelsWithoutRedis == 0) {
      loggedKinds.clear();
      LOG.info("Redis is back, and limits are enforced again.");
    }
  }

  /** Logs what a reply shows to have changed about a channel. */
  void compare(@Nullable Forecast previous, Forecast current, boolean dryRun) {
    long openedAt = previous == null ? 0 : previous.opensAtMicros();
    long now = current.asOfMicros();
    if (openedAt <= now && current.opensAtMicros() > now + current.roundTripMicros()) {
      LOG.warn(
          "%s '%s' is %s for %d ms."
              .formatted(
                  dryRun ? "The dry run of channel" : "Channel",
                  current.rules().channel().id(),
                  current.pausedUntilMicros() >= current.closedUntilMicros()
                      ? "paused"
                      : "closed, because Redis may have lost its history,",
                  (current.opensAtMicros() - now) / 1000));
    }
  }
}
