package dev.windowlimit.demo;

import io.netty.channel.EventLoop;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/**
 * Tells how long ago the bytes that an event loop is reading may have arrived.
 *
 * <p>The loop polls its sockets between any two ticks, and needs three polls at most to accept,
 * register and read a connection. So what it reads now came after the fourth tick back: about 4 ms
 * ago as a rule, and before the pause when the JVM has paused. Use it only on that loop.
 */
final class ArrivalClock {

  private final long[] ticks = new long[4];
  private int oldest;

  ArrivalClock(EventLoop loop) {
    Arrays.fill(ticks, System.nanoTime());
    var _ = loop.scheduleWithFixedDelay(this::tick, 1, 1, TimeUnit.MILLISECONDS);
  }

  long earliestNanos() {
    return ticks[oldest];
  }

  private void tick() {
    ticks[oldest] = System.nanoTime();
    oldest = (oldest + 1) % ticks.length;
  }
}
