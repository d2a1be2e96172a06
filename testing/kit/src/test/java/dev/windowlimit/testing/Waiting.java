package dev.windowlimit.testing;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Waits for things that happen in other processes. */
public final class Waiting {
  private static final Duration POLL = Duration.ofMillis(10);

  private Waiting() {}

  /** Returns once the condition holds, or throws an error that says what did not happen. */
  public static void until(BooleanSupplier condition, Duration limit, Supplier<String> what) {
    long deadline = System.nanoTime() + limit.toNanos();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("Waited " + limit.toSeconds() + " s for " + what.get());
      }
      sleep(POLL);
    }
  }

  public static void sleep(Duration duration) {
    sleepUntil(System.nanoTime() + duration.toNanos());
  }

  /** Sleeps until {@link System#nanoTime()} reaches the given value. */
  public static void sleepUntil(long nanoTime) {
    for (long left; (left = nanoTime - System.nanoTime()) > 0; ) {
      if (Thread.currentThread().isInterrupted()) {
        throw new IllegalStateException("Interrupted while waiting");
      }
      LockSupport.parkNanos(left);
    }
  }
}
