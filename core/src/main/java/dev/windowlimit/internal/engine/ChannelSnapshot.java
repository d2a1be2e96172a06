package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.queue.Entrant;
import dev.windowlimit.internal.queue.Forecast;
import dev.windowlimit.internal.queue.Headroom;
import dev.windowlimit.internal.queue.Shortfall;
import dev.windowlimit.internal.queue.Totals;
import dev.windowlimit.internal.redis.Occupancy;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Sender;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What other threads see of a worker. It has no forecast while Redis is away.
 *
 * @param queued those that wait for room or for a call
 * @param firstOfFullCall the first who waits for a call, if the next call is full already
 * @param calls how many calls have begun
 */
record ChannelSnapshot(
    @Nullable Forecast forecast,
    Totals inLine,
    int queued,
    @Nullable Entrant firstOfFullCall,
    long calls) {

  static final ChannelSnapshot EMPTY = new ChannelSnapshot(null, Totals.ZERO, 0, null, 0);

  /** Whether a request would miss the next call, so that it is too early to work out its cost. */
  boolean holdsBack(Entrant request) {
    if (firstOfFullCall == null) {
      return false;
    }
    int byPriority = firstOfFullCall.priority().compareTo(request.priority());
    return byPriority == 0
        ? firstOfFullCall.arrivedAtMicros <= request.arrivedAtMicros
        : byPriority < 0;
  }

  /** Refuses a request that cannot fit in time. */
  @Nullable Refusal ruleOut(Sender sender, RequestCost cost, Headroom headroom, long now) {
    // A per window may be full for longer still, and Retry-After must allow for that.
    if (forecast == null || !forecast.holdsFor(cost.rules(), now) || !cost.windows().isEmpty()) {
      return null;
    }
    // Where callers take turns, only the queue knows when this one's comes.
    if (cost.rules().channel().sharing() != null && !forecast.backlog(inLine).isZero()) {
      return null;
    }
    Priority priority = sender.priority();
    Amount ahead = forecast.aheadOfNewcomer(inLine, priority);
    long deadline = now + Timing.micros(sender.maxWait());
    return headroom.admits(forecast, sender, cost, ahead, now, deadline)
        ? null
        : new Shortfall(forecast, cost, priority, ahead, now, deadline).toRefusal(List.of());
  }

  double usage(String limit, long now) {
    if (forecast != null
        && limit.equals(Channel.MAX_CONCURRENT)
        && forecast.rules().channel().maxConcurrent() > 0) {
      return Math.min(
          1, (double) forecast.slots().taken() / forecast.rules().channel().maxConcurrent());
    }
    for (Occupancy window : forecast == null ? List.<Occupancy>of() : forecast.shared()) {
      if (window.rule().limit().name().equals(limit)) {
        long most = window.rule().rate().limit();
        return most == 0 ? 1 : Math.min(1, (double) window.usedAt(now) / most);
      }
    }
    return Double.NaN;
  }
}
