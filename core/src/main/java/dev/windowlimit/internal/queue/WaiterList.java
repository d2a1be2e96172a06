package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.policy.Priority;
import java.util.EnumMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Waiters in their order of service, with their totals. Limiter thread. */
final class WaiterList {

  private final Map<Priority, NavigableSet<Waiter>> tiers = new EnumMap<>(Priority.class);
  private Totals totals = Totals.ZERO;

  /** The waiters of one priority, oldest first. */
  NavigableSet<Waiter> tier(Priority priority) {
    return tiers.computeIfAbsent(priority, absent -> new TreeSet<>(ServiceOrder.FIRST_TO_LAST));
  }

  void add(Waiter waiter) {
    tier(waiter.priority()).add(waiter);
    totals = totals.plus(waiter);
  }

  void remove(Waiter waiter) {
    tier(waiter.priority()).remove(waiter);
    totals = totals.minus(waiter);
  }

  void clear() {
    tiers.clear();
    totals = Totals.ZERO;
  }

  @Nullable Waiter first() {
    for (NavigableSet<Waiter> tier : tiers.values()) {
      if (!tier.isEmpty()) {
        return tier.first();
      }
    }
    return null;
  }

  boolean isEmpty() {
    return totals.equals(Totals.ZERO);
  }

  Totals totals() {
    return totals;
  }

  /**
   * What certainly goes before this waiter. It is exact at either end of the waiter's priority,
   * where nearly all join and leave, and needs no walk along the line.
   */
  Amount ahead(Waiter waiter) {
    Amount atOrAbove = totals.atOrAbove(waiter.priority());
    return tier(waiter.priority()).ceiling(waiter) == null
        ? atOrAbove
        : atOrAbove.minus(totals.of(waiter.priority()));
  }
}
