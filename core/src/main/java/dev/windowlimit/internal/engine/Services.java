package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.cost.Digests;
import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.redis.ScriptRunner;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import reactor.core.scheduler.Scheduler;

/**
 * What all channels of a gateway share.
 *
 * @param thread the limiter thread, which runs all workers
 * @param digesters work out the cost of large batches
 */
record Services(
    ScriptRunner redis,
    String keyPrefix,
    int maxRecipients,
    LimiterListener listener,
    LimiterClock clock,
    Scheduler thread,
    Scheduler digesters,
    Digests digests,
    OutageLog outages) {

  static Services of(
      ScriptRunner redis,
      String keyPrefix,
      @Nullable String keySecret,
      int maxRecipients,
      List<LimiterListener> listeners,
      Scheduler thread,
      Scheduler digesters) {
    return new Services(
        redis,
        keyPrefix,
        maxRecipients,
        new Listeners(listeners),
        new LimiterClock(thread),
        thread,
        digesters,
        new Digests(Objects.requireNonNullElse(keySecret, keyPrefix)),
        new OutageLog());
  }
}
