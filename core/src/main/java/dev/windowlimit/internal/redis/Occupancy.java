package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Priority;
import java.util.Arrays;

/**
 * What occupies one window, and when each part leaves it. Times are microseconds on the gateway's
 * clock. Sends made since the reading only add to a window, so every answer is a lower bound.
 */
public final class Occupancy {

  /** Later than any wait, and far from overflow. */
  private static final long FAR = Long.MAX_VALUE / 4;

  private final Rule rule;
  private final long[] freeAt;
  private final long[] freedBy;
  private final int size;
  private final long used;
  private final long paceAt;
  private final long newSendFreeAt;

  /** The part that gateways hold which may be dead, and when it is free if they are. */
  private final long stuck;

  private final long stuckFreeAt;

  private Occupancy(Builder builder, long paceAt) {
    this.rule = builder.rule;
    this.freeAt = builder.freeAt;
    this.freedBy = builder.freedBy;
    this.size = builder.size;
    this.used = builder.total;
    this.paceAt = paceAt;
    this.newSendFreeAt = builder.newSendFreeAt;
    Reply.Silent silent = builder.moment.silent();
    this.stuck = Math.min(builder.inFlight, silent.held().in(rule.limit().counts()));
    this.stuckFreeAt =
        builder.moment.toLocal(rule.freeAtMicros(silent.leasesEnd(), builder.periodEnd));
  }

  /** The window's rule. */
  public Rule rule() {
    return rule;
  }

  /** What is still in the window at this time. */
  public long usedAt(long now) {
    int left = leftBy(now);
    return left == 0 ? used : used - freedBy[left - 1];
  }

  /** What this priority may still use at this time. */
  public long availableAt(long now, Priority priority) {
    return Math.max(0, rule.capacity(priority) - usedAt(now));
  }

  /** When more room next becomes free. */
  public long nextFreeAtMicros(long now) {
    int left = leftBy(now);
    return left < size ? freeAt[left] : newSendFreeAt;
  }

  /**
   * The earliest time, {@code from} or later, at which {@code cost} fits once {@code ahead} has
   * gone. Each whole capacity that is ahead takes one more window.
   */
  public long fitAtMicros(long from, Priority priority, long ahead, long cost) {
    return fitAtMicros(from, rule.capacity(priority), used, ahead, cost);
  }

  /**
   * The same if the gateways that have fallen silent are dead. They may only have stalled, so this
   * tells a caller when to try again, and rules nobody out.
   */
  public long fitWithoutSilentAtMicros(long from, Priority priority, long ahead, long cost) {
    if (stuck == 0) {
      return from;
    }
    long rest = rule.capacity(priority) - stuck;
    return cost > rest
        ? stuckFreeAt
        : Math.min(stuckFreeAt, fitAtMicros(from, rest, used - stuck, ahead, cost));
  }

  private long fitAtMicros(long from, long capacity, long taken, long ahead, long cost) {
    long windows = (ahead + cost - 1) / capacity;
    long mustLeave = taken + ahead + cost - (windows + 1) * capacity;
    long fit = from;
    if (mustLeave > 0) {
      int found = Arrays.binarySearch(freedBy, 0, size, mustLeave);
      fit = Math.max(from, freeAt[found >= 0 ? found : -found - 1]);
    }
    if (windows > 0) {
      long next =
          rule.isCalendar() && fit < newSendFreeAt ? newSendFreeAt : fit + rule.spanMicros();
      fit = next + (long) Math.min((double) FAR, (windows - 1.0) * (double) rule.spanMicros());
    }
    if (rule.limit().pace()) {
      long paced = (long) Math.min((double) FAR, (double) ahead * rule.intervalMicros());
      fit = Math.max(fit, Math.max(paceAt, from - Timing.CATCH_UP_MICROS) + paced);
    }
    return fit;
  }

  /** The number of parts that have left by this time. */
  private int leftBy(long now) {
    int found = Arrays.binarySearch(freeAt, 0, size, now);
    return found >= 0 ? found + 1 : -found - 1;
  }

  /** Takes a log's entries, oldest first, on the script's clock. */
  static final class Builder {
    private final Rule rule;
    private final long periodEnd;
    private final Reply.Moment moment;
    private final long newSendFreeAt;
    private final long[] freeAt;
    private final long[] freedBy;
    private int size;
    private long total;
    private long inFlight;

    Builder(Rule rule, long periodEnd, Reply.Moment moment, int entries) {
      this.rule = rule;
      this.periodEnd = periodEnd;
      this.moment = moment;
      this.newSendFreeAt = moment.toLocal(rule.freeAtMicros(moment.script(), periodEnd));
      this.freeAt = new long[entries + 1];
      this.freedBy = new long[entries + 1];
    }

    void logged(long time, long amount) {
      long free = moment.toLocal(rule.freeAtMicros(time, periodEnd));
      if (free <= moment.local()) {
        // The script keeps an overdue entry only while its permit is in flight.
        inFlight(amount);
      } else {
        add(free, amount);
      }
    }

    void inFlight(long amount) {
      inFlight += amount;
    }

    Occupancy build(long paceAt) {
      if (inFlight > 0) {
        long earliestSend = moment.script() - (rule.isCalendar() ? 0 : moment.lag());
        add(moment.toLocal(rule.freeAtMicros(earliestSend, periodEnd)), inFlight);
      }
      return new Occupancy(this, moment.toLocal(paceAt));
    }

    private void add(long free, long amount) {
      if (size == 0 || free > freeAt[size - 1]) {
        freeAt[size++] = free;
      }
      total += amount;
      freedBy[size - 1] = total;
    }
  }
}
