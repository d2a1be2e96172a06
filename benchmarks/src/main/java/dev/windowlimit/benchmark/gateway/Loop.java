package dev.windowlimit.benchmark.gateway;

import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/** The clock and counts of callers that each ask again as soon as they are answered. */
public final class Loop {
  private final LongAdder passed = new LongAdder();
  private final LongAdder refused = new LongAdder();
  private final LongAdder failed = new LongAdder();
  private final long startNanos = System.nanoTime();
  private final CountDownLatch running;
  private volatile String failure = "";
  private volatile boolean stopping;

  public Loop(int callers) {
    running = new CountDownLatch(callers);
  }

  public void count(boolean wasPassed) {
    (wasPassed ? passed : refused).increment();
  }

  public void fail(String cause) {
    failed.increment();
    failure = cause;
  }

  void fail(Throwable error) {
    if (error instanceof RefusedException refusal
        && refusal.refusal().reason() == Refusal.Reason.QUOTA_EXCEEDED) {
      count(false);
    } else {
      fail(error.toString());
    }
  }

  /** Whether a caller should ask again. One that is told no has left the loop. */
  public boolean goOn(boolean hasMore) {
    if (stopping || !hasMore) {
      running.countDown();
      return false;
    }
    return true;
  }

  /** Ends the loop. The clock runs on until the last answer, or until patience runs out. */
  public Tally stop(Duration patience) {
    stopping = true;
    return await(patience);
  }

  /** Waits for the callers to leave the loop. */
  public Tally await(Duration patience) {
    try {
      boolean drained = running.await(patience.toNanos(), TimeUnit.NANOSECONDS);
      long nanos = System.nanoTime() - startNanos;
      long open = drained ? 0 : running.getCount();
      return new Tally(passed.sum(), refused.sum(), failed.sum(), open, failure, nanos);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
