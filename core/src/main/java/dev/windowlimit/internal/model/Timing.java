package dev.windowlimit.internal.model;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The lengths of time that depend on each other, or that the script shares. */
public final class Timing {

  public static final long NEVER = Long.MAX_VALUE;

  // Prefetched permits are renewed before they lapse, lapse before the script stops expecting them
  // back, and are back before a request that waits for them gives up. So these four must rise.
  public static final long REPORT_GAP_MICROS = 70_000;
  public static final long PREFETCH_LIFE_MICROS = 90_000;
  public static final long PREFETCH_HELD_MICROS = 150_000;
  public static final long PREFETCH_WAIT_MICROS = 200_000;

  // A gateway that holds permits calls well before it is taken for silent, and a lease outlasts a
  // stall of 10 s that begins just before a renewal.
  public static final long LEASE_RENEWAL_MICROS = 400_000;
  public static final long SILENCE_MICROS = 750_000;
  public static final long LEASE_MICROS = 12_000_000;

  // A queue summary is renewed well before it lapses, and a quiet gateway holds nobody up for long.
  public static final long SUMMARY_RENEWAL_MICROS = 50_000;
  public static final long SUMMARY_LIFE_MICROS = 300_000;

  // Unless a margin is set, each send stays this much longer than its window, in case the lag is
  // too long. A shorter lag still leaves a send counted after its response, so that one is
  // harmless.
  public static final long LEARNT_MARGIN_MICROS = 10_000;
  public static final long HARMLESS_LAG_MICROS = 8_000;

  /** Room given back, a reset and a resume are seen after this long at most. */
  public static final long FORECAST_LIFE_MICROS = 100_000;

  /** Arrivals this close are in no order, or two gateways could each wait for the other. */
  public static final long ORDER_SLACK_MICROS = 30_000;

  /**
   * Nothing tells a gateway of a slot that another has freed, so one that waits asks this often.
   */
  public static final long SLOT_POLL_MICROS = 5_000;

  /** A paced send may take a slot that it missed by this much. */
  public static final long CATCH_UP_MICROS = 50_000;

  /** Keys outlive their window by this, for permits that are long in flight. */
  public static final long LINGER_MICROS = 60_000_000;

  /** A channel's expired keys are looked for this often. */
  public static final long SWEEP_GAP_MICROS = 30_000_000;

  /** The time of a provider's reply is remembered for one to two times this long. */
  public static final long REPLY_MEMORY_MICROS = 120_000_000;

  /** The constants that stand at the head of the scripts that use them. */
  public static final Map<String, Long> OF_SCRIPT =
      Map.of(
          "PREFETCH_HELD_MICROS", PREFETCH_HELD_MICROS,
          "SILENCE_MICROS", SILENCE_MICROS,
          "LEASE_MICROS", LEASE_MICROS,
          "SUMMARY_LIFE_MICROS", SUMMARY_LIFE_MICROS,
          "ORDER_SLACK_MICROS", ORDER_SLACK_MICROS,
          "CATCH_UP_MICROS", CATCH_UP_MICROS,
          "LINGER_MICROS", LINGER_MICROS,
          "SWEEP_GAP_MICROS", SWEEP_GAP_MICROS,
          "REPLY_MEMORY_MICROS", REPLY_MEMORY_MICROS);

  private Timing() {}

  public static long micros(Duration duration) {
    return TimeUnit.MICROSECONDS.convert(duration);
  }

  /** A negative length is none. */
  public static Duration duration(long micros) {
    return Duration.of(Math.max(0, micros), ChronoUnit.MICROS);
  }

  /** Whole seconds, rounded up, and at least one so that a client does not retry in a loop. */
  public static long seconds(long micros) {
    return Math.max(1, (micros + 999_999) / 1_000_000);
  }
}
