package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.QueueSummary;
import dev.windowlimit.internal.redis.QueueSummary.Mark;
import dev.windowlimit.policy.Priority;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/** Keeps the other gateways told of this one's line: what, and how soon. Limiter thread. */
public final class SummaryWriter {

  private static final long AFTER_CHANGE_MICROS = 10_000;
  private static final long MARKS_LIFE_MICROS = 100_000;
  private static final int MARKS = 32;

  private final WaiterList line;
  private final Headroom headroom;
  private final List<List<Mark>> marks = new ArrayList<>();
  private Totals joinedSinceMarks = Totals.ZERO;
  private long markedAtMicros;
  private long delayMicros = Timing.NEVER;

  SummaryWriter(WaiterList line, Headroom headroom) {
    this.line = line;
    this.headroom = headroom;
  }

  void joining(Waiter waiter) {
    // The others must learn at once of a waiter that they may have to leave the next room for.
    NavigableSet<Waiter> tier = line.tier(waiter.priority());
    boolean urgent =
        !waiter.hasWaited
            && (waiter.priority() == Priority.HIGH
                || tier.isEmpty()
                || ServiceOrder.isBefore(waiter, tier.first()));
    delayMicros = Math.min(delayMicros, urgent ? 0 : AFTER_CHANGE_MICROS);
    joinedSinceMarks = joinedSinceMarks.plus(waiter);
  }

  void left() {
    delayMicros = Math.min(delayMicros, AFTER_CHANGE_MICROS);
  }

  /** How long after the last call the next one should carry a summary. */
  public long delayMicros() {
    return headroom.hasNews() ? 0 : delayMicros;
  }

  /** The summary for a call that is about to be made. */
  @Nullable QueueSummary take(ServiceOrder order, long now) {
    Map<Long, Long> refusedSizes = headroom.tell(now);
    delayMicros = line.isEmpty() ? Timing.NEVER : Timing.SUMMARY_RENEWAL_MICROS;
    if (line.isEmpty() && refusedSizes.isEmpty()) {
      return null;
    }
    List<QueueSummary.Turns> turns = order.turns(line::tier, now);
    if (now >= markedAtMicros + MARKS_LIFE_MICROS) {
      mark(now, !turns.isEmpty());
    }
    List<QueueSummary.Tier> tiers = new ArrayList<>();
    for (Priority priority : Priority.values()) {
      NavigableSet<Waiter> tier = line.tier(priority);
      Amount joined = joinedSinceMarks.of(priority);
      List<Mark> current = new ArrayList<>();
      for (Mark mark : marks.get(priority.rank())) {
        current.add(new Mark(mark.position(), mark.behind().plus(joined)));
      }
      long oldest = tier.isEmpty() ? now : tier.first().arrivedAtMicros;
      tiers.add(new QueueSummary.Tier(oldest, line.totals().of(priority), current));
    }
    return new QueueSummary(tiers, turns, refusedSizes);
  }

  // This walks the whole line, so it is not done for every call.
  private void mark(long now, boolean byTurn) {
    markedAtMicros = now;
    joinedSinceMarks = Totals.ZERO;
    marks.clear();
    for (Priority priority : Priority.values()) {
      NavigableSet<Waiter> tier = line.tier(priority);
      int every = tier.size() / MARKS + 1;
      List<Mark> sample = new ArrayList<>();
      Amount behind = line.totals().of(priority);
      int position = 0;
      for (Waiter waiter : tier) {
        behind = behind.minus(waiter.cost().amount());
        if (++position % every == 0 || position == tier.size()) {
          sample.add(new Mark(byTurn ? waiter.turn : (double) waiter.arrivedAtMicros, behind));
        }
      }
      marks.add(sample);
    }
  }
}
