package dev.windowlimit.internal.queue;

import java.util.Comparator;

/** Who goes first on this gateway: by priority, then first come, first served. Limiter thread. */
final class ServiceOrder {

  static final Comparator<Waiter> FIRST_TO_LAST =
      (a, b) -> {
        int byPriority = a.priority().compareTo(b.priority());
        return byPriority != 0 ? byPriority : Long.compare(a.place, b.place);
      };

  private long arrivals;

  static boolean isBefore(Waiter one, Waiter other) {
    return FIRST_TO_LAST.compare(one, other) < 0;
  }

  /** The place of a waiter that has just come. No two get the same, and it never changes. */
  long nextPlace() {
    return arrivals++;
  }
}
