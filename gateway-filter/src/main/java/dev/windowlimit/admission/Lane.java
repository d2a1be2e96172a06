package dev.windowlimit.admission;

import dev.windowlimit.policy.Amount;
import dev.windowlimit.redis.Occupancy;

/** The waiters for one caller's window. */
final class Lane {

  final String key;

  /** Those for whom this window has no room yet. */
  final Line parked = new Line();

  /** Those for whom it has, and who are in line for the shared windows. */
  Totals claimed = Totals.ZERO;

  Occupancy window;
  long readAt;

  /** When the first parked waiter may fit, or the lane be dropped. */
  long dueAt = Loop.NEVER;

  Lane(String key, Occupancy window) {
    this.key = key;
    this.window = window;
  }

  /** The earliest time at which the window has room for a waiter that has no claim on it. */
  long fitAt(Waiter waiter, long now) {
    return window.fitAt(
        now, waiter.priority(), ahead(waiter), window.rule().cost(waiter.charge.messages()));
  }

  /** What goes before such a waiter, in the window's unit. */
  long ahead(Waiter waiter) {
    Amount ahead = claimed.atOrAbove(waiter.priority()).plus(parked.ahead(waiter));
    return ahead.in(window.rule().limit().counts());
  }

  boolean isIdle() {
    return parked.isEmpty() && claimed.equals(Totals.ZERO);
  }
}
