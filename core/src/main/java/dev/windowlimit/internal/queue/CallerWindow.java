package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.Occupancy;

/** One caller's per window as it was last read, and who waits for it. Limiter thread. */
final class CallerWindow {

  final History key;

  /** Those for whom this window has no room yet. */
  final WaiterList parked = new WaiterList();

  /** Those for whom it has, and who are in line for the shared windows. */
  Totals claimed = Totals.ZERO;

  Occupancy occupancy;
  long readAtMicros;

  /** When the first parked waiter may fit, or this be dropped. */
  long dueAtMicros = Timing.NEVER;

  CallerWindow(History key, Occupancy occupancy) {
    this.key = key;
    this.occupancy = occupancy;
  }

  /** The earliest time at which the window has room for a waiter that has no claim on it. */
  long fitAtMicros(Waiter waiter, long now) {
    return occupancy.fitAtMicros(
        now, waiter.priority(), ahead(waiter), occupancy.rule().cost(waiter.cost().messages()));
  }

  /** What goes before such a waiter, in the window's unit. */
  long ahead(Waiter waiter) {
    Amount ahead = claimed.atOrAbove(waiter.priority()).plus(parked.ahead(waiter));
    return ahead.in(occupancy.rule().limit().counts());
  }

  long staleAtMicros() {
    return readAtMicros + Timing.FORECAST_LIFE_MICROS;
  }

  boolean isIdle() {
    return parked.isEmpty() && claimed.equals(Totals.ZERO);
  }
}
