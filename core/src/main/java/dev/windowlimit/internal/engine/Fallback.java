package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.permit.LocalWindows;
import dev.windowlimit.internal.queue.Placement;
import dev.windowlimit.internal.queue.Shortfall;
import dev.windowlimit.internal.queue.WaitQueue;
import dev.windowlimit.internal.queue.Waiter;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.WhenRedisFails;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Decides while Redis is away, as each sender's when-redis-fails says. Limiter thread. */
final class Fallback {

  static final Refusal UNREACHABLE = unavailable("Redis cannot be reached.");

  private static final long SERVE_GAP_MICROS = 20_000;

  /** The end of the last pause that this gateway has heard of, or asked for. */
  long pausedUntilMicros;

  private final LocalWindows windows;
  private final WaitQueue queue;
  private final Placement placement;

  /** The rates that somebody waits for, whom newcomers must not pass. */
  private final Set<Rate> awaited = new HashSet<>();

  /** Whether a waiter that may pass without Redis has been held back. */
  private boolean holding;

  private long serveAtMicros;

  Fallback(LocalWindows windows, WaitQueue queue, Placement placement) {
    this.windows = windows;
    this.queue = queue;
    this.placement = placement;
  }

  static Refusal unavailable(String detail) {
    return Refusal.temporary(Reason.UNAVAILABLE, detail, Duration.ofSeconds(1));
  }

  /** Does what is due, and returns when something next is. */
  long step(long now) {
    if (now >= serveAtMicros) {
      serveAtMicros = now + SERVE_GAP_MICROS;
      awaited.clear();
      if (holding && now >= pausedUntilMicros) {
        queue.waiting().forEach(waiter -> tryPass(waiter, now));
        holding = queue.size() > 0;
      }
    }
    for (Waiter next; (next = queue.takeNew()) != null; ) {
      admit(next, now);
    }
    for (Waiter late; (late = queue.takeExpired(now)) != null; ) {
      queue.refuse(late, refusalOf(late, now));
    }
    return queue.size() > 0 ? serveAtMicros : Timing.NEVER;
  }

  private void admit(Waiter waiter, long now) {
    if (tryPass(waiter, now)) {
      return;
    }
    if (Math.max(now + 1, pausedUntilMicros) > waiter.deadlineMicros) {
      queue.refuse(waiter, refusalOf(waiter, now));
    } else {
      holding |= !(waiter.sender.whenRedisFails() instanceof WhenRedisFails.Reject);
      placement.hold(waiter, now);
    }
  }

  private Refusal refusalOf(Waiter waiter, long now) {
    if (now < pausedUntilMicros) {
      Duration wait = Timing.duration(pausedUntilMicros - now);
      return Refusal.temporary(Reason.REDUCED_CAPACITY, Shortfall.PAUSED, wait);
    }
    if (waiter.sender.whenRedisFails() instanceof WhenRedisFails.LocalRate local
        && waiter.cost().messages() <= local.rate().limit()) {
      return new Refusal(
          Reason.QUOTA_EXCEEDED,
          "Redis cannot be reached, and the when-redis-fails rate has no room for this request.",
          Timing.duration(windows.fitAtMicros(local.rate(), waiter.cost(), now) - now),
          List.of("when-redis-fails"),
          List.of(),
          null);
    }
    return UNREACHABLE;
  }

  private boolean tryPass(Waiter waiter, long now) {
    WhenRedisFails treatment = waiter.sender.whenRedisFails();
    if (now < pausedUntilMicros || treatment instanceof WhenRedisFails.Reject) {
      return false;
    }
    if (!(treatment instanceof WhenRedisFails.LocalRate local)) {
      queue.grant(waiter, windows.takeUncounted(waiter.cost(), now));
      return true;
    }
    Rate rate = local.rate();
    if (waiter.cost().messages() > rate.limit() || awaited.contains(rate)) {
      return false;
    }
    boolean fits = windows.fitAtMicros(rate, waiter.cost(), now) <= now;
    if (fits) {
      queue.grant(waiter, windows.take(waiter.cost(), now));
    } else if (waiter.deadlineMicros > now) {
      awaited.add(rate);
    }
    return fits;
  }
}
