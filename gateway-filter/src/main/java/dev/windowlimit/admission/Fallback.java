package dev.windowlimit.admission;

import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.WhenRedisFails;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Decides a channel's requests while Redis is away, as each sender's when-redis-fails says. */
final class Fallback {

  static final Refusal UNREACHABLE =
      Refusal.temporary(Reason.UNAVAILABLE, "Redis cannot be reached.", Duration.ofSeconds(1));

  private static final Permit.Account NOT_BOOKED = (charge, sent) -> {};

  private final SendTimes times;
  private final LocalWindows windows;

  /** The rates that somebody waits for, whom newcomers must not pass. */
  private final Set<Rate> awaited = new HashSet<>();

  /** The end of the last pause that this gateway has heard of, or asked for. */
  private long pausedUntil;

  /** Whether a waiter that may pass without Redis has been held back. */
  private boolean holding;

  Fallback(Loop loop, SendTimes times) {
    this.times = times;
    this.windows = new LocalWindows(loop, times);
  }

  long pausedUntil() {
    return pausedUntil;
  }

  void setPausedUntil(long end) {
    pausedUntil = end;
  }

  void admit(Waiter waiter, Backlog backlog, long now) {
    if (tryPass(waiter, now)) {
      return;
    }
    if (Math.max(now + 1, pausedUntil) > waiter.deadline) {
      refuse(waiter, now);
    } else {
      holding |= !(waiter.sender.whenRedisFails() instanceof WhenRedisFails.Reject);
      backlog.hold(waiter, waiter.charge.plan());
    }
  }

  /** Lets waiters through whose pause has ended, or whose local rate has room by now. */
  void serve(Backlog backlog, long now) {
    awaited.clear();
    if (!holding || now < pausedUntil) {
      return;
    }
    for (Waiter waiter : backlog.all()) {
      if (tryPass(waiter, now)) {
        backlog.remove(waiter);
      }
    }
    holding = backlog.size() > 0;
  }

  void refuse(Waiter waiter, long now) {
    WhenRedisFails treatment = waiter.sender.whenRedisFails();
    if (now < pausedUntil) {
      Duration wait = Loop.between(now, pausedUntil);
      waiter.refuse(Refusal.temporary(Reason.REDUCED_CAPACITY, Shortfall.PAUSED, wait));
    } else if (treatment instanceof WhenRedisFails.LocalRate local
        && waiter.charge.messages() <= local.rate().limit()) {
      waiter.refuse(
          new Refusal(
              Reason.QUOTA_EXCEEDED,
              "Redis cannot be reached, and the when-redis-fails rate has no room for this request.",
              Loop.between(now, windows.fitAt(local.rate(), waiter.charge, now)),
              List.of("when-redis-fails"),
              List.of(),
              null));
    } else {
      waiter.refuse(UNREACHABLE);
    }
  }

  private boolean tryPass(Waiter waiter, long now) {
    WhenRedisFails treatment = waiter.sender.whenRedisFails();
    if (now < pausedUntil || treatment instanceof WhenRedisFails.Reject) {
      return false;
    }
    Permit.Account account = NOT_BOOKED;
    if (treatment instanceof WhenRedisFails.LocalRate local) {
      if (!hasRoom(local.rate(), waiter, now)) {
        return false;
      }
      windows.take(waiter.charge);
      account = windows;
    }
    waiter.grant(new Permit(times, account, waiter.charge, now, () -> null));
    return true;
  }

  private boolean hasRoom(Rate rate, Waiter waiter, long now) {
    if (waiter.charge.messages() > rate.limit() || awaited.contains(rate)) {
      return false;
    }
    boolean fits = windows.fitAt(rate, waiter.charge, now) <= now;
    if (!fits && waiter.deadline > Math.max(now, pausedUntil)) {
      awaited.add(rate);
    }
    return fits;
  }
}
