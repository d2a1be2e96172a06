package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Priority;
import java.util.List;

/**
 * What a gateway tells the others about its queue. Times are microseconds on the local clock, and
 * travel as ages, so the gateways' clocks need not agree.
 *
 * @param tiers one for each priority, highest first
 */
public record QueueSummary(List<Tier> tiers) {

  /**
   * The waiters of one priority.
   *
   * @param oldestMicros the first one's arrival
   * @param marks a sample of the waiters, oldest first
   */
  public record Tier(long oldestMicros, Amount total, List<Mark> marks) {}

  /**
   * A place in a tier. It counts from the back, which stays true while the front is served.
   *
   * @param arrivalMicros the arrival of the waiter in that place
   * @param behind all that are behind that waiter
   */
  public record Mark(long arrivalMicros, Amount behind) {}

  /** The waiters that certainly go before one of this priority and arrival. */
  public Amount ahead(Priority priority, long arrival) {
    Amount ahead = Amount.ZERO;
    for (int higher = 0; higher < priority.rank(); higher++) {
      ahead = ahead.plus(tiers.get(higher).total());
    }
    Tier same = tiers.get(priority.rank());
    Amount behind = arrival == Timing.NEVER ? Amount.ZERO : same.total();
    for (Mark mark : same.marks()) {
      if (arrival != Timing.NEVER && mark.arrivalMicros() < arrival - Timing.ORDER_SLACK_MICROS) {
        behind = mark.behind();
      }
    }
    return ahead.plus(same.total().minus(behind));
  }
}
