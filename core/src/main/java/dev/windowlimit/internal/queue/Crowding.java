package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.RequestCost;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/**
 * Chooses who gives way in a full queue: a lower priority, or else whoever holds most of it. That
 * is a caller where the channel tells callers apart, and otherwise a route. Limiter thread.
 */
final class Crowding {

  /** Counting walks the whole queue, so it is not done for every newcomer. */
  private static final long COUNT_LIFE_MICROS = 50_000;

  private final NavigableSet<Waiter> waiting;

  /** Each holder's waiters, the last first. Some may have left since. */
  private Map<Object, Deque<Waiter>> byHolder = Map.of();

  private Deque<Waiter> ofLargest = new ArrayDeque<>();
  private long countAtMicros;

  Crowding(NavigableSet<Waiter> waiting) {
    this.waiting = waiting;
  }

  /** Whether the request is told apart from others of its route. */
  static boolean hasCaller(RequestCost cost) {
    return cost.rules().channel().sharing() != null
        || (!cost.windows().isEmpty() && cost.windows().getFirst().isQueueable());
  }

  private static Object holderOf(Waiter waiter) {
    RequestCost cost = waiter.cost();
    if (!hasCaller(cost)) {
      return waiter.sender.name();
    }
    return cost.rules().channel().sharing() != null
        ? cost.caller()
        : cost.windows().getFirst().history();
  }

  /** Somebody who waits, or else the newcomer itself. */
  Waiter loser(Waiter newcomer, long now) {
    Waiter last =
        waiting.descendingSet().stream().filter(Crowding::canGiveWay).findFirst().orElse(newcomer);
    if (last.priority().compareTo(newcomer.priority()) > 0) {
      return last;
    }
    Waiter greedy = lastOfLargestHolder(newcomer, now);
    return greedy == null ? newcomer : greedy;
  }

  private @Nullable Waiter lastOfLargestHolder(Waiter newcomer, long now) {
    if (now >= countAtMicros) {
      countAtMicros = now + COUNT_LIFE_MICROS;
      count();
    }
    while (!ofLargest.isEmpty() && !canGiveWay(ofLargest.getFirst())) {
      ofLargest.removeFirst();
    }
    Deque<Waiter> own = byHolder.get(holderOf(newcomer));
    if (ofLargest.size() <= (own == null ? 0 : own.size()) + 1
        || ofLargest.getFirst().priority() != newcomer.priority()) {
      return null;
    }
    byHolder.computeIfAbsent(holderOf(newcomer), _ -> new ArrayDeque<>()).addFirst(newcomer);
    return ofLargest.removeFirst();
  }

  private void count() {
    Map<Object, Deque<Waiter>> counted = new HashMap<>();
    for (Waiter waiter : waiting) {
      counted.computeIfAbsent(holderOf(waiter), _ -> new ArrayDeque<>(1)).addFirst(waiter);
    }
    byHolder = counted;
    ofLargest =
        counted.values().stream()
            .max(Comparator.comparingInt(Deque::size))
            .orElseGet(ArrayDeque::new);
  }

  /** Lets go of the waiters of an old count, and of the requests that they lead to. */
  void forgetIfStale(long now) {
    if (now >= countAtMicros && !byHolder.isEmpty()) {
      byHolder = Map.of();
      ofLargest = new ArrayDeque<>();
    }
  }

  private static boolean canGiveWay(Waiter waiter) {
    return waiter.state == Waiter.State.PARKED || waiter.state == Waiter.State.IN_LINE;
  }
}
