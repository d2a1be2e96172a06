package dev.windowlimit.internal.body;

import dev.windowlimit.internal.engine.ByteBudget;
import dev.windowlimit.internal.queue.Backlog;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.springframework.core.io.buffer.DataBuffer;

/**
 * Collects a body in heap chunks, each paid for from the budget. Not thread-safe.
 *
 * <p>A new chunk is as large as all before it, within bounds. So a body sent byte by byte has few
 * chunks, a declared length that is never sent reserves next to nothing, and no array is large
 * enough to trouble the garbage collector.
 */
final class BodyCopy {

  private static final int SMALLEST_CHUNK = 256;
  private static final int LARGEST_CHUNK = 64 * 1024;
  private static final byte[] NO_CHUNK = {};

  private final ByteBudget.Share budget;
  private final long paidBefore;
  private final int maxSize;
  private final long declaredSize;
  private final List<byte[]> chunks = new ArrayList<>(1);
  private byte[] last = NO_CHUNK;
  private int size;
  private int capacity;

  /** The request may have {@code paidBefore} for another copy. */
  BodyCopy(ByteBudget.Share budget, long paidBefore, int maxSize, long declaredSize) {
    this.budget = budget;
    this.paidBefore = paidBefore;
    this.maxSize = maxSize;
    this.declaredSize = declaredSize;
  }

  static RefusedException tooLarge(int maxSize) {
    return new RefusedException(
        Reason.TOO_LARGE, "The body is larger than max-body-size, " + maxSize + " bytes.");
  }

  /** Copies the buffer and leaves it as it was, or throws {@link RefusedException}. */
  void add(DataBuffer buffer) {
    int left = buffer.readableByteCount();
    if (left > maxSize - size) {
      throw tooLarge(maxSize);
    }
    int start = buffer.readPosition();
    while (left > 0) {
      if (size == capacity) {
        grow(left);
      }
      int room = capacity - size;
      int length = Math.min(left, room);
      buffer.read(last, last.length - room, length);
      size += length;
      left -= length;
    }
    buffer.readPosition(start);
  }

  private void grow(int waiting) {
    long toCome = (declaredSize >= size + waiting ? declaredSize : maxSize) - size;
    int wanted = Math.max(SMALLEST_CHUNK, Math.max(waiting, size));
    int length = (int) Math.min(toCome, Math.min(wanted, LARGEST_CHUNK));
    if (!budget.take(length, paidBefore + capacity)) {
      throw new RefusedException(Backlog.OUT_OF_BYTES);
    }
    capacity += length;
    last = new byte[length];
    chunks.add(last);
  }

  /** Hands the chunks, and the duty to give their bytes back, to a body. */
  Body finish() {
    if (size == 0) {
      return Body.EMPTY;
    }
    int unused = capacity - size;
    if (unused > 0) {
      chunks.set(chunks.size() - 1, Arrays.copyOf(last, last.length - unused));
      budget.giveBack(unused);
    }
    last = NO_CHUNK;
    return new Body(chunks, size, budget);
  }

  /** Drops what has been copied. */
  void discard() {
    budget.giveBack(capacity);
    chunks.clear();
    last = NO_CHUNK;
  }
}
