package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.policy.Priority;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Waiters in their order of service, with their totals. Limiter thread. */
final class WaiterList {

  private static final int LONGEST_WALK = 128;

  private final Map<Priority, NavigableSet<Waiter>> tiers = new EnumMap<>(Priority.class);
  private Totals totals = Totals.ZERO;

  /** The waiters of one priority, in their order. */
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
   * What certainly goes before a waiter. It is exact near either end of the waiter's priority,
   * where nearly all join.
   */
  Amount ahead(Waiter waiter) {
    NavigableSet<Waiter> tier = tier(waiter.priority());
    Amount atOrAbove = totals.atOrAbove(waiter.priority());
    if (tier.isEmpty() || ServiceOrder.isBefore(tier.last(), waiter)) {
      return atOrAbove;
    }
    Amount fromFront = atOrAbove.minus(totals.of(waiter.priority()));
    Amount fromBack = atOrAbove;
    Iterator<Waiter> front = tier.iterator();
    Iterator<Waiter> back = tier.descendingIterator();
    for (int steps = 0; steps < LONGEST_WALK && front.hasNext(); steps++) {
      Waiter early = front.next();
      Waiter late = back.next();
      if (!ServiceOrder.isBefore(early, waiter)) {
        break;
      }
      if (ServiceOrder.isBefore(late, waiter)) {
        return fromBack;
      }
      fromFront = fromFront.plus(early.cost().amount());
      fromBack = fromBack.minus(late.cost().amount());
    }
    return fromFront;
  }
}
