package dev.windowlimit.internal.model;

import java.time.Instant;
import java.util.concurrent.TimeUnit;
import reactor.core.scheduler.Scheduler;

/** Gives each {@code now} in the limiter: microseconds since its start. Any thread. */
public final class LimiterClock {

  /** Puts the start far from zero, so that zero is long ago. */
  private static final long START_MICROS = 1_000_000_000;

  private final Scheduler source;
  private final long startNanos;

  public LimiterClock(Scheduler source) {
    this.source = source;
    this.startNanos = source.now(TimeUnit.NANOSECONDS);
  }

  public long nowMicros() {
    return (source.now(TimeUnit.NANOSECONDS) - startNanos) / 1000 + START_MICROS;
  }

  public Instant wallTime() {
    return Instant.ofEpochMilli(source.now(TimeUnit.MILLISECONDS));
  }
}
