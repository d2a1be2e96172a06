package dev.windowlimit.redis;

import dev.windowlimit.policy.Limit;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;

/** A limit at one of its rates, in the script's terms. Times are microseconds. */
public final class Rule {

  /** A paced send may take a slot that it missed by this much. The script has the same value. */
  public static final long CATCH_UP = 50_000;

  private static final long SHORTEST_GRACE = 10_000;

  private final Limit limit;
  private final Rate rate;
  private final long margin;
  private final long span;
  private final long tick;
  private final long grace;

  /** The rule for windows of the limit that have this rate. */
  public Rule(Limit limit, Rate rate, Duration margin) {
    this.limit = limit;
    this.rate = rate;
    this.margin = TimeUnit.MICROSECONDS.convert(margin);
    long window = TimeUnit.MICROSECONDS.convert(rate.window());
    this.span = window + this.margin;
    // On long windows, grace and tick together round a send time up by 0.1% of the window.
    long rounding = isCalendar() ? 1000 : Math.max(1, window / 1000);
    this.grace = limit.isShared() ? 0 : Math.max(SHORTEST_GRACE, rounding / 2);
    this.tick = limit.isShared() ? rounding : rounding - rounding / 2;
  }

  /** The limit that this is a rule of. */
  public Limit limit() {
    return limit;
  }

  /** The limit's own rate, or an override's. */
  public Rate rate() {
    return rate;
  }

  /** How long a send occupies the window. */
  public long span() {
    return span;
  }

  /** How long after its grant a send may go out before an own window needs a correction. */
  long grace() {
    return grace;
  }

  /** The time between paced sends, or 0. */
  public double interval() {
    return limit.pace() && rate.limit() > 0 ? (double) span / rate.limit() : 0;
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
  long freeAt(long loggedAt, long periodEnd) {
    long sentAt = loggedAt + grace;
    if (!isCalendar()) {
      return sentAt + span;
    }
    return sentAt + margin <= periodEnd ? periodEnd : periodEnd + span;
  }

  /** Any time in the same calendar period is as good as the grant's own. */
  long graceAt(long grantedAt, long periodEnd) {
    return isCalendar() ? Math.max(grace, periodEnd - margin - grantedAt) : grace;
  }

  void write(Bytes out, long cursor, long keptFor, Instant now) {
    out.number(rate.limit()).number(limit.reserve());
    out.number(limit.counts() == Limit.Counts.MESSAGES ? 1 : 2);
    out.number(span).number(margin).number(tick).number(grace).fraction(interval()).number(cursor);
    out.number(keptFor);
    for (int period = -1; period <= 2; period++) {
      out.number(periodStart(now, period));
    }
  }

  private long periodStart(Instant now, int periodsAhead) {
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
