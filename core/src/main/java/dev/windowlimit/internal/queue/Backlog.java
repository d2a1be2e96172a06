package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Requests that wait for the gateway's own work, such as a call to Redis, and not for room. The
 * work is done in turns. One thread at a time.
 *
 * <p>A short wait is part of any decision, so nobody is refused until somebody has waited for
 * {@link #GRACE_MICROS}. From then on the backlog is a queue, under max-wait and max-queued. That
 * time is on a clock which one turn moves only a little, so a stall or a cold start is no overload.
 */
public final class Backlog<T extends Entrant> {

  public static final long GRACE_MICROS = 250_000;
  private static final long LONGEST_TURN_MICROS = 50_000;

  /** Walking the whole backlog is not done at every turn. */
  private static final long REVIEW_GAP_MICROS = 25_000;

  public static final Refusal OUT_OF_BYTES =
      Refusal.temporary(
          Refusal.Reason.REDUCED_CAPACITY,
          "The gateway holds as many requests as max-queued-bytes allows.",
          Duration.ofSeconds(1));

  private static final Refusal TOO_LATE =
      Refusal.temporary(
          Refusal.Reason.REDUCED_CAPACITY,
          "The gateway has more requests of this channel than it can decide within max-wait.",
          Duration.ofSeconds(1));

  private final Comparator<? super T> order;
  private final long leadMicros;
  private final Queue<T> entrants;
  private long windows;
  private long served;
  private long clockAtTurnMicros;
  private long turnAtMicros;
  private long reviewAtMicros;

  /** A request's turn must come {@code leadMicros} before its deadline, for what follows it. */
  public Backlog(Comparator<? super T> order, long leadMicros) {
    this.order = order;
    this.leadMicros = leadMicros;
    this.entrants = new PriorityQueue<>(order);
  }

  static Refusal full(int maxQueued, Duration wait) {
    String detail = "The queue is full: max-queued is " + maxQueued + ".";
    return Refusal.temporary(Refusal.Reason.REDUCED_CAPACITY, detail, wait);
  }

  public void add(T entrant) {
    entrant.enteredAtMicros = clockAtTurnMicros;
    entrant.servedBefore = served;
    insert(entrant);
  }

  /** Takes back one for whom the turn had no room after all. Its wait goes on. */
  void passOver(T entrant) {
    served--;
    insert(entrant);
  }

  private void insert(T entrant) {
    entrants.add(entrant);
    windows += entrant.windows;
  }

  public @Nullable T first() {
    while (!entrants.isEmpty() && entrants.element().isGone()) {
      windows -= entrants.remove().windows;
    }
    return entrants.peek();
  }

  public @Nullable T take() {
    T first = first();
    if (first != null) {
      windows -= entrants.remove().windows;
      served++;
    }
    return first;
  }

  /** It may count some that have left, until the next review. */
  public int size() {
    return entrants.size();
  }

  long windows() {
    return windows;
  }

  void clear() {
    entrants.clear();
    windows = 0;
  }

  /**
   * Notes that a turn has begun. Of those that it left behind, it hands over all whose own turn
   * would come too late, or for whom the queue has no room.
   */
  public void turn(long now, int maxQueued, int queuedElsewhere, BiConsumer<T, Refusal> refuse) {
    long turnMicros = Math.clamp(now - turnAtMicros, 0, LONGEST_TURN_MICROS);
    clockAtTurnMicros += turnMicros;
    turnAtMicros = now;
    if (entrants.isEmpty() || now < reviewAtMicros) {
      return;
    }
    reviewAtMicros = now + REVIEW_GAP_MICROS;
    T oldest = entrants.element();
    for (T entrant : entrants) {
      oldest = entrant.enteredAtMicros < oldest.enteredAtMicros ? entrant : oldest;
    }
    if (waitedMicros(oldest) < GRACE_MICROS) {
      return;
    }
    long servedSince = served - oldest.servedBefore;
    double microsEach = servedSince > 0 ? (double) waitedMicros(oldest) / servedSince : 0;
    List<T> all = new ArrayList<>(entrants);
    all.removeIf(Entrant::isGone);
    all.sort(order);
    clear();
    for (T entrant : all) {
      long toGo = (long) (size() * microsEach);
      // Those elsewhere may be of a lower priority, and give way when this one gets there.
      boolean mayDisplace =
          entrant.priority() == Priority.HIGH
              || entrant.priority().compareTo(oldest.priority()) < 0;
      int queued = size() + (mayDisplace ? 0 : queuedElsewhere);
      if (waitedMicros(entrant) + toGo >= GRACE_MICROS
          && now + turnMicros + toGo + leadMicros >= entrant.deadlineMicros) {
        refuse.accept(entrant, TOO_LATE);
      } else if (queued >= maxQueued) {
        refuse.accept(entrant, full(maxQueued, Timing.duration(Math.max(toGo, GRACE_MICROS))));
      } else {
        insert(entrant);
      }
    }
  }

  private long waitedMicros(T entrant) {
    return clockAtTurnMicros - entrant.enteredAtMicros;
  }
}
