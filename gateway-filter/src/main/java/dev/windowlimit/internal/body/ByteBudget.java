package dev.windowlimit.internal.body;

import dev.windowlimit.policy.Priority;
import java.util.concurrent.atomic.AtomicLong;

/** The heap that all held bodies share. Its last part is kept for {@link Priority#HIGH}. */
final class ByteBudget {

  private static final int HEADROOM_DIVISOR = 16;

  private final AtomicLong held = new AtomicLong();
  private final long maxBytes;
  private final long maxBytesBelowHigh;

  ByteBudget(long maxBytes, int maxBodySize) {
    this.maxBytes = maxBytes;
    // The headroom never keeps a body of the largest size out of an empty budget.
    this.maxBytesBelowHigh =
        Math.max(maxBytes - maxBytes / HEADROOM_DIVISOR, Math.min(maxBytes, maxBodySize));
  }

  boolean take(long bytes, Priority priority) {
    long ceiling = priority == Priority.HIGH ? maxBytes : maxBytesBelowHigh;
    while (true) {
      long before = held.get();
      if (before + bytes > ceiling) {
        return false;
      }
      if (held.compareAndSet(before, before + bytes)) {
        return true;
      }
    }
  }

  void giveBack(long bytes) {
    held.addAndGet(-bytes);
  }

  long held() {
    return held.get();
  }
}
