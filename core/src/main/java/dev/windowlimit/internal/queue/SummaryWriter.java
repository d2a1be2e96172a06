package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.QueueSummary;
import dev.windowlimit.internal.redis.QueueSummary.Mark;
import dev.windowlimit.policy.Priority;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/** Keeps the other gateways told of this one's line: what, and how soon. Limiter thread. */
public final class SummaryWriter {

  private static final long AFTER_CHANGE_MICROS = 10_000;
  private static final long MARKS_LIFE_MICROS = 100_000;
  private static final int MARKS = 32;

  private final WaiterList line;
  private final List<List<Mark>> marks = new ArrayList<>();
  private Totals joinedSinceMarks = Totals.ZERO;
  private long markedAtMicros;
  private long delayMicros = Timing.NEVER;

  SummaryWriter(WaiterList line) {
    this.line = line;
  }

  void joining(Waiter waiter) {
    // The others must learn at once of a waiter that they may have to leave the next room for.
    boolean urgent =
        !waiter.hasWaited
            && (waiter.priority() == Priority.HIGH || line.tier(waiter.priority()).isEmpty());
    delayMicros = Math.min(delayMicros, urgent ? 0 : AFTER_CHANGE_MICROS);
    joinedSinceMarks = joinedSinceMarks.plus(waiter);
  }

  void left() {
    delayMicros = Math.min(delayMicros, AFTER_CHANGE_MICROS);
  }

  /** How long after the last call the next one should carry a summary. */
  public long delayMicros() {
    return delayMicros;
  }

  /** The summary for a call that is about to be made. */
  public @Nullable QueueSummary take(long now) {
    if (line.isEmpty()) {
      delayMicros = Timing.NEVER;
      return null;
    }
    delayMicros = Timing.SUMMARY_RENEWAL_MICROS;
    if (now >= markedAtMicros + MARKS_LIFE_MICROS) {
      mark(now);
    }
    List<QueueSummary.Tier> tiers = new ArrayList<>();
    for (Priority priority : Priority.values()) {
      NavigableSet<Waiter> tier = line.tier(priority);
      Amount joined = joinedSinceMarks.of(priority);
      List<Mark> current = new ArrayList<>();
      for (Mark mark : marks.get(priority.rank())) {
        current.add(new Mark(mark.arrivalMicros(), mark.behind().plus(joined)));
      }
      long oldest = tier.isEmpty() ? now : tier.first().arrivedAtMicros;
      tiers.add(new QueueSummary.Tier(oldest, line.totals().of(priority), current));
    }
    return new QueueSummary(tiers);
  }

  // This walks the whole line, so it is not done for every call.
  private void mark(long now) {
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
          sample.add(new Mark(waiter.arrivedAtMicros, behind));
        }
      }
      marks.add(sample);
    }
  }
}
