package dev.windowlimit.admission;

import dev.windowlimit.policy.Amount;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * Permits taken ahead, which any thread spends with no call to Redis. Redis counts them as in
 * flight, so spending them is exact. They lapse quickly all the same, so that a pause, or a waiter
 * on another gateway, is passed over for no longer than {@link #LIFE}.
 */
final class Stock {

  static final long LIFE = 90 * Loop.MILLISECOND;

  /** Either unit fits in half a long, so that both are taken in one step. */
  static final long MOST = 1 << 30;

  /** All threads write it, so it stands amid padding, clear of the fields that they only read. */
  private static final int SLOT = 16;

  private final AtomicLongArray packed = new AtomicLongArray(2 * SLOT);
  private final Runnable whenLow;
  private volatile long validUntil;
  private volatile Amount lowWater = Amount.ZERO;

  Stock(Runnable whenLow) {
    this.whenLow = whenLow;
  }

  /** Takes one request's permit and returns what is left, or null if there is too little. */
  @Nullable Amount take(long messages, long now) {
    if (now >= validUntil) {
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

  Amount amount() {
    return unpack(packed.get(SLOT));
  }

  long validUntil() {
    return validUntil;
  }

  boolean isLow() {
    return isLow(amount());
  }

  private boolean isLow(Amount amount) {
    Amount mark = lowWater;
    return amount.messages() < mark.messages() || amount.requests() < mark.requests();
  }

  /** Applies the script's answer, and returns what that takes out of the stock. */
  Amount renew(Amount allowed, Amount change, long issuedAt) {
    Amount more = change.minus(Amount.ZERO);
    Amount less = Amount.ZERO.minus(change);
    Amount before =
        unpack(packed.getAndUpdate(SLOT, old -> pack(unpack(old).plus(more).minus(less))));
    lowWater = new Amount(allowed.messages() / 2, allowed.requests() / 2);
    validUntil = allowed.isZero() ? 0 : issuedAt + LIFE;
    return before.minus(before.minus(less));
  }

  /** Stops the spending at once, from any thread. */
  void lapse() {
    validUntil = 0;
  }

  /** Empties the stock and returns what was in it. */
  Amount withdraw() {
    lapse();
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
