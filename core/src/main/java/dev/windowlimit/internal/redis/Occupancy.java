package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Priority;
import java.util.Arrays;
import java.util.Collection;

/**
 * What occupies one window, and when each part leaves it. Times are microseconds on the gateway's
 * clock. Sends made since the reading only add to a window, so every answer is a lower bound.
 */
public final class Occupancy {

  /** Later than any wait, and far from overflow. */
  private static final long FAR_MICROS = Long.MAX_VALUE / 4;

  /** Sends that are logged together, at a time on the script's clock. */
  record Entry(long timeMicros, long amount) {}

  /**
   * One moment on both clocks. The script ran after the call was issued, so converted times are
   * early by the way there: a call made at such a time reaches Redis just when it is due. The lag,
   * and what silent gateways hold until their leases end, say when permits in flight can leave.
   */
  record Moment(
      long localMicros, long scriptMicros, long lagMicros, Amount silent, long silentUntilMicros) {
    long toLocal(long scriptTime) {
      return scriptTime - scriptMicros + localMicros;
    }
  }

  private final Rule rule;
  private final long[] freeAtMicros;
  private final long[] freedBy;
  private int size;
  private long used;
  private final long paceAtMicros;
  private final long newSendFreeAtMicros;

  /** The part that gateways hold which may be dead, and when it is free if they are. */
  private final long stuck;

  private final long stuckFreeAtMicros;

  /** Takes a log's entries, oldest first, and the permits in flight that are in no log. */
  Occupancy(Rule rule, long periodEnd, Moment moment, Collection<Entry> log, long held, long pace) {
    this.rule = rule;
    freeAtMicros = new long[log.size() + 1];
    freedBy = new long[log.size() + 1];
    long inFlight = held;
    for (Entry entry : log) {
      long free = moment.toLocal(rule.freeAtMicros(entry.timeMicros(), periodEnd));
      if (free <= moment.localMicros()) {
        // The script keeps an overdue entry only while its permit is in flight.
        inFlight += entry.amount();
      } else {
        add(free, entry.amount());
      }
    }
    if (inFlight > 0) {
      long earliestSend = moment.scriptMicros() - (rule.isCalendar() ? 0 : moment.lagMicros());
      add(moment.toLocal(rule.freeAtMicros(earliestSend, periodEnd)), inFlight);
    }
    paceAtMicros = moment.toLocal(pace);
    newSendFreeAtMicros = moment.toLocal(rule.freeAtMicros(moment.scriptMicros(), periodEnd));
    stuck = Math.min(inFlight, moment.silent().in(rule.limit().counts()));
    stuckFreeAtMicros = moment.toLocal(rule.freeAtMicros(moment.silentUntilMicros(), periodEnd));
  }

  private void add(long free, long amount) {
    if (size == 0 || free > freeAtMicros[size - 1]) {
      freeAtMicros[size++] = free;
    }
    used += amount;
    freedBy[size - 1] = used;
  }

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
    return left < size ? freeAtMicros[left] : newSendFreeAtMicros;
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
        ? stuckFreeAtMicros
        : Math.min(stuckFreeAtMicros, fitAtMicros(from, rest, used - stuck, ahead, cost));
  }

  private long fitAtMicros(long from, long capacity, long taken, long ahead, long cost) {
    long windows = (ahead + cost - 1) / capacity;
    long mustLeave = taken + ahead + cost - (windows + 1) * capacity;
    long fit = from;
    if (mustLeave > 0) {
      int found = Arrays.binarySearch(freedBy, 0, size, mustLeave);
      fit = Math.max(from, freeAtMicros[found >= 0 ? found : -found - 1]);
    }
    if (windows > 0) {
      long next =
          rule.isCalendar() && fit < newSendFreeAtMicros
              ? newSendFreeAtMicros
              : fit + rule.spanMicros();
      fit =
          next + (long) Math.min((double) FAR_MICROS, (windows - 1.0) * (double) rule.spanMicros());
    }
    if (rule.limit().pace()) {
      long paced = (long) Math.min((double) FAR_MICROS, (double) ahead * rule.intervalMicros());
      fit = Math.max(fit, Math.max(paceAtMicros, from - Timing.CATCH_UP_MICROS) + paced);
    }
    return fit;
  }

  /** The number of parts that have left by this time. */
  private int leftBy(long now) {
    int found = Arrays.binarySearch(freeAtMicros, 0, size, now);
    return found >= 0 ? found + 1 : -found - 1;
  }
}
