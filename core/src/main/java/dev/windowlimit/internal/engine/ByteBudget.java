package dev.windowlimit.internal.engine;

import dev.windowlimit.policy.Priority;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The heap that all waiting requests and held bodies share: max-queued-bytes. Its last part is kept
 * for {@link Priority#HIGH}. Any thread.
 */
public final class ByteBudget {

  private static final int HEADROOM_DIVISOR = 16;

  /** A share stops growing at so many times what is free, so a flood leaves room for the rest. */
  private static final int MOST_TIMES_FREE = 8;

  private final AtomicLong held = new AtomicLong();
  private final long maxBytes;

  public ByteBudget(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  public long held() {
    return held.get();
  }

  /** Opens an account for one source of requests. It needs no closing. */
  public Share share(Priority priority) {
    return new Share(priority == Priority.HIGH ? maxBytes : maxBytes - maxBytes / HEADROOM_DIVISOR);
  }

  /** What one source holds. As the budget fills, the share that holds most is refused first. */
  public final class Share {

    private final AtomicLong own = new AtomicLong();
    private final long ceiling;

    private Share(long ceiling) {
      this.ceiling = ceiling;
    }

    /**
     * Takes more for a request that has {@code taken} so much already. One that has the budget to
     * itself always fits, since trying again could not help it.
     */
    public boolean take(long bytes, long taken) {
      while (true) {
        long before = held.get();
        long free = ceiling - before - bytes;
        if (before > taken && own.get() > MOST_TIMES_FREE * free) {
          return false;
        }
        if (held.compareAndSet(before, before + bytes)) {
          own.addAndGet(bytes);
          return true;
        }
      }
    }

    /** For what is on the heap already, and too late to refuse. Later requests pay for it. */
    Share takeAnyway(long bytes) {
      own.addAndGet(bytes);
      held.addAndGet(bytes);
      return this;
    }

    /** Whether this and another share are together half way to where one would stop growing. */
    boolean isNearItsEndWith(Share other) {
      return own.get() + other.own.get() > MOST_TIMES_FREE / 2 * (ceiling - held.get());
    }

    public void giveBack(long bytes) {
      own.addAndGet(-bytes);
      held.addAndGet(-bytes);
    }
  }
}
