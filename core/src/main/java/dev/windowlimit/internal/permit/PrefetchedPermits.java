package dev.windowlimit.internal.permit;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * Permits taken ahead, which any thread spends with no call to Redis. Redis counts them as in
 * flight, so spending them is exact. They lapse quickly all the same, so that a pause, or a waiter
 * on another gateway, is passed over for no longer than that.
 */
public final class PrefetchedPermits {

  /** Either unit fits in half a long, so that both are taken in one step. */
  static final long MOST = 1 << 30;

  /** All threads write it, so it stands amid padding, clear of the fields that they only read. */
  private static final int SLOT = 16;

  private final AtomicLongArray packed = new AtomicLongArray(2 * SLOT);
  private final Runnable whenLow;
  private volatile long validUntilMicros;
  private volatile Amount lowWater = Amount.ZERO;

  PrefetchedPermits(Runnable whenLow) {
    this.whenLow = whenLow;
  }

  /** Takes one request's permit and returns what is left, or null if there is too little. */
  public @Nullable Amount take(long messages, long now) {
    if (now >= validUntilMicros) {
      return null;
    }
    while (true) {
      long before = packed.get(SLOT);
      Amount had = unpack(before);
      if (had.messages() < messages || had.requests() < 1) {
        return null;
      }
      Amount left = new Amount(had.messages() - messages, had.requests() - 1);
      if (packed.compareAndSet(SLOT, before, pack(left))) {
        if (isLow(left) && !isLow(had)) {
          whenLow.run();
        }
        return left;
      }
    }
  }

  public Amount amount() {
    return unpack(packed.get(SLOT));
  }

  public boolean isLow() {
    return isLow(amount());
  }

  private boolean isLow(Amount amount) {
    Amount mark = lowWater;
    return amount.messages() < mark.messages() || amount.requests() < mark.requests();
  }

  /** Applies the script's answer, and returns what that takes away. */
  Amount renew(Amount allowed, Amount change, long issuedAtMicros) {
    Amount more = change.minus(Amount.ZERO);
    Amount less = Amount.ZERO.minus(change);
    Amount before =
        unpack(packed.getAndUpdate(SLOT, old -> pack(unpack(old).plus(more).minus(less))));
    lowWater = new Amount(allowed.messages() / 2, allowed.requests() / 2);
    validUntilMicros = allowed.isZero() ? 0 : issuedAtMicros + Timing.PREFETCH_LIFE_MICROS;
    return before.minus(before.minus(less));
  }

  /** Takes all away, and returns how much that was. */
  Amount withdraw() {
    validUntilMicros = 0;
    lowWater = Amount.ZERO;
    return unpack(packed.getAndSet(SLOT, 0));
  }

  private static long pack(Amount amount) {
    return amount.messages() << 32 | amount.requests();
  }

  private static Amount unpack(long packed) {
    return new Amount(packed >>> 32, packed & 0xffffffffL);
  }
}
