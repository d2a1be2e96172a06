package dev.windowlimit.admission;

import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** Permits that are to be settled at a set time. Any thread adds one; the rest is the loop's. */
final class Deadlines {

  /** The time at which a permit's send counts at the latest. */
  static final class Deadline {

    private final long countsAt;
    private volatile @Nullable Permit permit;

    private Deadline(Permit permit, long countsAt) {
      this.permit = permit;
      this.countsAt = countsAt;
    }

    /** Lets go of the permit, whose charge can be large. */
    void cancel() {
      permit = null;
    }
  }

  private final Runnable wake;
  private final Queue<Deadline> added = new ConcurrentLinkedQueue<>();
  private final Queue<Deadline> pending =
      new PriorityQueue<>(Comparator.comparingLong(deadline -> deadline.countsAt));

  /** When the loop looks again by itself. A deadline after that need not wake it. */
  private volatile long nextLookAt = Loop.NEVER;

  Deadlines(Runnable wake) {
    this.wake = wake;
  }

  Deadline add(Permit permit, long countsAt) {
    Deadline deadline = new Deadline(permit, countsAt);
    added.add(deadline);
    if (countsAt < nextLookAt) {
      wake.run();
    }
    return deadline;
  }

  /** Settles those that count by {@code now - lag}, and returns when to be called again. */
  long settle(long now, long lag) {
    long look = nextLookAt > now ? nextLookAt : Loop.NEVER;
    // Set before the queue is read, so that no deadline falls between the two.
    nextLookAt = added.isEmpty() ? look : now + SendTimes.DELAY_VARIATION;
    for (Deadline next = added.poll(); next != null; next = added.poll()) {
      if (next.permit != null) {
        pending.add(next);
      }
    }
    for (Deadline next = pending.peek(); next != null; next = pending.peek()) {
      Permit permit = next.permit;
      if (permit != null && next.countsAt + lag > now) {
        return Math.min(nextLookAt, next.countsAt + lag);
      }
      pending.remove();
      if (permit != null) {
        permit.settleAsSent();
      }
    }
    return nextLookAt;
  }
}
