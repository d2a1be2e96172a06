package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.redis.QueueSummary;
import dev.windowlimit.policy.Priority;
import java.util.Comparator;
import java.util.List;
import java.util.SortedSet;
import java.util.function.Function;

/**
 * Who goes first: by priority, then by the turn that the order gives out, then by arrival. Unless a
 * method is overridden, all have the same turn, so it is first come, first served. Limiter thread.
 */
interface ServiceOrder {

  Comparator<Waiter> BY_ARRIVAL =
      (a, b) -> {
        int byPriority = a.priority().compareTo(b.priority());
        return byPriority != 0 ? byPriority : Long.compare(a.place, b.place);
      };

  Comparator<Waiter> FIRST_TO_LAST =
      (a, b) ->
          a.turn == b.turn || a.priority() != b.priority()
              ? BY_ARRIVAL.compare(a, b)
              : Double.compare(a.turn, b.turn);

  static boolean isBefore(Waiter one, Waiter other) {
    return FIRST_TO_LAST.compare(one, other) < 0;
  }

  /** A request has come, which may yet be refused. */
  default void came(Waiter waiter) {}

  /** The turn that a request like this would get now. */
  default double turnFor(Waiter waiter) {
    return 0;
  }

  /** The waiter has that turn, and keeps it. */
  default void took(Waiter waiter) {}

  /** A waiter that took a turn has gone, with a permit or without. */
  default void left(Waiter waiter, boolean served) {}

  /** Takes in the other gateways' queues, and whether anybody waits on this one. */
  default void learn(List<QueueSummary> others, boolean anyWaitHere) {}

  /** What the other gateways must know of each priority, if anything. */
  default List<QueueSummary.Turns> turns(Function<Priority, SortedSet<Waiter>> line, long now) {
    return List.of();
  }
}
