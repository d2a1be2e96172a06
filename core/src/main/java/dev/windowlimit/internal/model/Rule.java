package dev.windowlimit.internal.model;

import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;

/** A limit at one of its rates, its own or an override's, in the script's terms. */
public final class Rule {

  private static final long SHORTEST_GRACE_MICROS = 10_000;

  /** Outlasts the 250 ms by which a written request counts, so that a batch needs no correction. */
  private static final long LONGEST_GRACE_OF_CAP_MICROS = 280_000;

  /** Up to this n, a cap's history is short enough without coarse times. */
  private static final long LARGEST_FINE_CAP = 1000;

  private static final long TICK_OF_FINE_CAP_MICROS = 10_000;

  /** A calendar day or month is longer than its nominal window when the clocks go back. */
  private static final long CLOCK_CHANGE_MICROS = 7_200_000_000L;

  private final Limit limit;
  private final Rate rate;
  private final long marginMicros;
  private final long spanMicros;
  private final long tickMicros;
  private final long graceMicros;
  private final long firstReleaseGraceMicros;

  public Rule(Limit limit, Rate rate, Duration margin) {
    this.limit = limit;
    this.rate = rate;
    this.marginMicros = Timing.micros(margin);
    this.spanMicros = Timing.micros(rate.window()) + marginMicros;
    // On long windows, grace and tick together round a send time up by 0.1% of the window.
    long rounding = isCalendar() ? 1000 : Math.max(1, Timing.micros(rate.window()) / 1000);
    this.firstReleaseGraceMicros = Math.max(SHORTEST_GRACE_MICROS, rounding / 2);
    long coarseTick = rounding - rounding / 2;
    if (limit.isShared()) {
      this.graceMicros = 0;
      this.tickMicros = rounding;
    } else if (limit.capsRecipients() && !isCalendar()) {
      this.graceMicros =
          Math.clamp(5 * rounding, SHORTEST_GRACE_MICROS, LONGEST_GRACE_OF_CAP_MICROS);
      this.tickMicros =
          rate.limit() <= LARGEST_FINE_CAP
              ? Math.min(TICK_OF_FINE_CAP_MICROS, coarseTick)
              : coarseTick;
    } else {
      this.graceMicros = firstReleaseGraceMicros;
      this.tickMicros = coarseTick;
    }
  }

  public Limit limit() {
    return limit;
  }

  public Rate rate() {
    return rate;
  }

  public long marginMicros() {
    return marginMicros;
  }

  /** How long a send occupies the window. */
  public long spanMicros() {
    return spanMicros;
  }

  /** The span at its longest, from the time at which the send is logged. */
  public long longestStayMicros() {
    return spanMicros + (isCalendar() ? CLOCK_CHANGE_MICROS : graceMicros);
  }

  /** Send times are rounded up to a multiple of this, which bounds the length of a log. */
  public long tickMicros() {
    return tickMicros;
  }

  /** How long after its grant a send may go out before a per window needs a correction. */
  public long graceMicros() {
    return graceMicros;
  }

  /** The grace of an entry that the first release has written. */
  public long firstReleaseGraceMicros() {
    return firstReleaseGraceMicros;
  }

  /** Any time in the same calendar period is as good as the grant's own. */
  public long graceMicros(long grantedAt, long periodEnd) {
    return isCalendar() ? Math.max(graceMicros, periodEnd - marginMicros - grantedAt) : graceMicros;
  }

  /** The time between paced sends, or 0. */
  public double intervalMicros() {
    return limit.pace() && rate.limit() > 0 ? (double) spanMicros / rate.limit() : 0;
  }

  /** The part of the rate that this priority may fill. */
  public long capacity(Priority priority) {
    return priority == Priority.HIGH ? rate.limit() : rate.limit() - limit.reserve();
  }

  /** What a request costs in this rule's unit. */
  public long cost(long messages) {
    return limit.counts() == Limit.Counts.MESSAGES ? messages : 1;
  }

  /** Whether the window is a calendar day or month. */
  public boolean isCalendar() {
    return limit.zone() != null;
  }

  /** When a logged send leaves the window; {@code periodEnd} ends the current calendar period. */
  public long freeAtMicros(long loggedAt, long periodEnd) {
    long sentAt = loggedAt + graceMicros;
    if (!isCalendar()) {
      return sentAt + spanMicros;
    }
    return sentAt + marginMicros <= periodEnd ? periodEnd : periodEnd + spanMicros;
  }

  /** The start of a calendar period, since the epoch, or 0 for a sliding window. */
  public long periodStartMicros(Instant now, int periodsAhead) {
    ZoneId zone = limit.zone();
    if (zone == null) {
      return 0;
    }
    LocalDate today = LocalDate.ofInstant(now, zone);
    LocalDate first =
        rate.monthly()
            ? today.withDayOfMonth(1).plusMonths(periodsAhead)
            : today.plusDays(periodsAhead);
    return ChronoUnit.MICROS.between(Instant.EPOCH, first.atStartOfDay(zone).toInstant());
  }
}
