package dev.windowlimit.internal.permit;

import dev.windowlimit.internal.model.Timing;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** Settles permits at set times. Any thread adds one, and the limiter thread does the rest. */
final class Deadlines {

  /** The time at which a permit's send counts at the latest. */
  static final class Deadline {

    private final long countsAtMicros;
    private volatile @Nullable Runnable settle;

    private Deadline(Runnable settle, long countsAtMicros) {
      this.settle = settle;
      this.countsAtMicros = countsAtMicros;
    }

    /** Lets go of the permit, whose cost can be large. */
    void cancel() {
      settle = null;
    }
  }

  /** While deadlines keep coming, they are collected this often. Most are further off. */
  private static final long LOOK_GAP_MICROS = 250_000;

  private final Runnable wake;
  private final Queue<Deadline> added = new ConcurrentLinkedQueue<>();
  private final Queue<Deadline> pending =
      new PriorityQueue<>(Comparator.comparingLong(deadline -> deadline.countsAtMicros));

  /** When the limiter thread looks again by itself. A deadline after that need not wake it. */
  private volatile long nextLookAtMicros = Timing.NEVER;

  Deadlines(Runnable wake) {
    this.wake = wake;
  }

  Deadline add(Runnable settle, long countsAtMicros) {
    Deadline deadline = new Deadline(settle, countsAtMicros);
    added.add(deadline);
    if (countsAtMicros < nextLookAtMicros) {
      wake.run();
    }
    return deadline;
  }

  /** Settles those that count by {@code now - lagMicros}, and returns when to be called again. */
  long settleDue(long now, long lagMicros) {
    long look = nextLookAtMicros > now ? nextLookAtMicros : Timing.NEVER;
    // Set before the queue is read, so that no deadline falls between the two.
    nextLookAtMicros = added.isEmpty() ? look : now + LOOK_GAP_MICROS;
    for (Deadline next = added.poll(); next != null; next = added.poll()) {
      if (next.settle != null) {
        pending.add(next);
      }
    }
    for (Deadline next = pending.peek(); next != null; next = pending.peek()) {
      Runnable settle = next.settle;
      if (settle != null && next.countsAtMicros + lagMicros > now) {
        return Math.min(nextLookAtMicros, next.countsAtMicros + lagMicros);
      }
      pending.remove();
      if (settle != null) {
        settle.run();
      }
    }
    return nextLookAtMicros;
  }
}
