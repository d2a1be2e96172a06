package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.queue.Batch;
import org.jspecify.annotations.Nullable;

/**
 * Makes a channel rest after a large call while others are in use. Their requests often need two
 * calls in a row, and each would otherwise wait in Redis behind a large one. Limiter thread.
 */
final class Courtesy {

  private static final long IN_USE_MICROS = 200_000;
  private static final long LONGEST_REST_MICROS = 15_000;

  private @Nullable Keys last;
  private long lastAtMicros;

  /** When a channel other than the last one called. */
  private long otherAtMicros = Long.MIN_VALUE;

  /** Notes an answered call, and returns the earliest time for its channel's next. */
  long restUntilMicros(Keys channel, int windows, long tookMicros, long now) {
    if (last != null && !last.equals(channel)) {
      otherAtMicros = lastAtMicros;
    }
    last = channel;
    lastAtMicros = now;
    return windows >= Batch.MOST_WINDOWS && otherAtMicros > now - IN_USE_MICROS
        ? now + Math.min(tookMicros / 2, LONGEST_REST_MICROS)
        : 0;
  }
}
