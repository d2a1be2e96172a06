package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.Occupancy;
import dev.windowlimit.internal.redis.QueueSummary;
import dev.windowlimit.internal.redis.Reply;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Quota;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The channel as the last reply showed it. It can rule a request out, since windows only fill, but
 * never lets one in: only the script does that.
 *
 * @param asOfMicros when the call was sent
 * @param roundTripMicros how long it took, and so how early its times may be
 * @param prefetched this gateway's prefetched permits, which the shared windows count as free
 * @param closedUntilMicros the end of the closure that follows lost history
 */
public record Forecast(
    ChannelRules rules,
    long asOfMicros,
    long roundTripMicros,
    List<Occupancy> shared,
    Amount prefetched,
    List<QueueSummary> otherQueues,
    Reply.Slots slots,
    long pausedUntilMicros,
    long closedUntilMicros) {

  public static Forecast of(ChannelRules rules, Reply reply, long sentAtMicros, long now) {
    return new Forecast(
        rules,
        sentAtMicros,
        now - sentAtMicros,
        reply.shared(),
        reply.prefetched(),
        reply.otherQueues(),
        reply.slots(),
        reply.pausedUntilMicros(),
        reply.closedUntilMicros());
  }

  /** Whether it is recent, and of these rules. */
  public boolean holdsFor(ChannelRules current, long now) {
    return rules.equals(current)
        && now < asOfMicros + roundTripMicros + Timing.FORECAST_LIFE_MICROS;
  }

  public long opensAtMicros() {
    return Math.max(pausedUntilMicros, closedUntilMicros);
  }

  /** All that wait, on all gateways. */
  public Amount backlog(Totals inLine) {
    return aheadOfNewcomer(inLine, Priority.LOW);
  }

  /** What goes before a request that comes now and has no turn. */
  public Amount aheadOfNewcomer(Totals inLine, Priority priority) {
    return ahead(inLine.atOrAbove(priority), priority, Double.POSITIVE_INFINITY);
  }

  /** What goes before a waiter, with so much ahead of it on this gateway. */
  Amount ahead(Amount here, Waiter waiter, boolean isNew) {
    double byArrival =
        isNew ? Double.POSITIVE_INFINITY : waiter.arrivedAtMicros - Timing.ORDER_SLACK_MICROS;
    return ahead(here, waiter.priority(), byTurn() ? waiter.turn : byArrival);
  }

  private Amount ahead(Amount here, Priority priority, double position) {
    Amount ahead = here;
    for (QueueSummary other : otherQueues) {
      ahead = ahead.plus(other.ahead(priority, byTurn(), position));
    }
    return ahead;
  }

  private boolean byTurn() {
    return rules.channel().sharing() != null;
  }

  /** The slots of max-concurrent that were free. Nobody can foresee when more will be. */
  public long freeSlots() {
    int most = rules.channel().maxConcurrent();
    return most == 0 ? Integer.MAX_VALUE : Math.max(0, most - slots.taken());
  }

  /** Whether those ahead of a request take all the slots that were free. */
  boolean lacksSlot(Amount ahead) {
    return freeSlots() <= ahead.requests();
  }

  /** The earliest time for a waiter in line, with so much ahead of it on this gateway. */
  public long fitAtMicros(Waiter inLine, Amount here, long now) {
    return fitAtMicros(
        now, inLine.priority(), ahead(here, inLine, false), inLine.cost().messages());
  }

  /** The earliest time at which all shared windows have room. */
  public long fitAtMicros(long now, Priority priority, Amount ahead, long messages) {
    long fit = Math.max(now, opensAtMicros());
    for (Occupancy window : shared) {
      fit = Math.max(fit, fitAtMicros(window, now, priority, ahead, messages));
    }
    return fit;
  }

  long fitAtMicros(Occupancy window, long now, Priority priority, Amount ahead, long messages) {
    Rule rule = window.rule();
    return window.fitAtMicros(
        Math.max(now, opensAtMicros()),
        priority,
        ahead.in(rule.limit().counts()),
        rule.cost(messages));
  }

  /** Whether every shared window has so much room that a late report costs nothing. */
  public boolean isRoomy() {
    for (Occupancy window : shared) {
      if (window.availableAt(asOfMicros, Priority.LOW) < 64) {
        return false;
      }
    }
    return otherQueues.isEmpty();
  }

  /** The tightest shared limit of a request that left so many prefetched permits. */
  public @Nullable Quota quotaOfPrefetched(
      RequestCost cost, Priority priority, long now, Amount left) {
    Amount spent = prefetched.minus(left);
    Quota tightest = null;
    for (Occupancy window : shared) {
      Rule rule = window.rule();
      tightest =
          tighter(
              tightest,
              new Quota(
                  rule.limit().name(),
                  Math.max(0, window.availableAt(now, priority) - spent.in(rule.limit().counts())),
                  secondsUntil(window.nextFreeAtMicros(now), now, rule),
                  rule.cost(cost.messages()),
                  cost.rates()));
    }
    return tightest;
  }

  /** The tightest limit of a request that this reply granted. */
  @Nullable Quota quota(RequestCost cost, Priority priority, Reply.@Nullable Tightest per) {
    Quota tightest = quotaOfPrefetched(cost, priority, asOfMicros, prefetched);
    if (per == null) {
      return tightest;
    }
    return tighter(
        tightest,
        new Quota(
            per.rule().limit().name(),
            per.rule().capacity(priority) - per.used(),
            secondsUntil(per.nextFreeAtMicros(), asOfMicros, per.rule()),
            per.cost(),
            cost.rates()));
  }

  // The margin would otherwise turn every fresh one-second window into two seconds.
  private static long secondsUntil(long freeAt, long now, Rule rule) {
    long left = freeAt - now;
    return Timing.seconds(
        rule.isCalendar() ? left : Math.min(left, Timing.micros(rule.rate().window())));
  }

  /** The one with room for fewer requests like this. */
  private static Quota tighter(@Nullable Quota known, Quota other) {
    return known != null
            && (double) known.available() / known.cost()
                <= (double) other.available() / other.cost()
        ? known
        : other;
  }
}
