package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.policy.Priority;
import java.util.List;
import java.util.Map;

/**
 * What a gateway tells the others about its queue. Times are microseconds on the local clock, and
 * travel as ages, so the gateways' clocks need not agree.
 *
 * @param tiers one for each priority, highest first
 * @param turns the same where callers share by weight, or else none
 * @param refusedSizes the largest batches that it has just refused, by their class of waiter
 */
public record QueueSummary(List<Tier> tiers, List<Turns> turns, Map<Long, Long> refusedSizes) {

  /**
   * The waiters of one priority.
   *
   * @param oldestMicros the first one's arrival
   * @param marks a sample of the waiters, in their order
   */
  public record Tier(long oldestMicros, Amount total, List<Mark> marks) {}

  /**
   * A place in a tier. It counts from the back, which stays true while the front is served.
   *
   * @param position the turn of the waiter in that place, or without turns its arrival
   * @param behind all that are behind that waiter
   */
  public record Mark(double position, Amount behind) {}

  /**
   * How far the sharing of one priority has got.
   *
   * @param served the latest turn that has been served
   * @param first the first waiter's turn
   * @param loads the messages that wait or came lately, by a digest of the caller, for those that
   *     have most
   */
  public record Turns(double served, double first, Map<Long, Long> loads) {}

  public boolean byTurn() {
    return !turns.isEmpty();
  }

  /** The waiters that certainly go before this position. An infinite one is behind them all. */
  public Amount ahead(Priority priority, boolean isTurn, double position) {
    Amount ahead = Amount.ZERO;
    for (int higher = 0; higher < priority.rank(); higher++) {
      ahead = ahead.plus(tiers.get(higher).total());
    }
    Tier same = tiers.get(priority.rank());
    if (position == Double.POSITIVE_INFINITY) {
      return ahead.plus(same.total());
    }
    Amount behind = same.total();
    for (Mark mark : same.marks()) {
      if (isTurn == byTurn() && mark.position() < position) {
        behind = mark.behind();
      }
    }
    return ahead.plus(same.total().minus(behind));
  }
}
