package dev.windowlimit.faults;

import java.time.Duration;
import java.util.Locale;

/** The routes in {@code faults/gateway.yml} and the files that take its place. */
enum Route {
  QUEUE,
  REFUSE,
  THIRD,
  PROXIED,
  OWN,
  OWN_PROXIED,
  IMPATIENT,
  TLS,
  BALANCED,
  RETRY_BEFORE,
  RETRY_AFTER,
  BREAKER_BEFORE,
  BREAKER_AFTER,
  SHORT_QUEUE(1000, Duration.ofSeconds(5)),

  // A channel learns how fast its provider answers, so each of these serves one kind of provider.
  NEAR(200, Duration.ofSeconds(1)),
  NEAR_QUEUE(200, Duration.ofSeconds(1)),
  FAST(1500, Duration.ofSeconds(1)),
  FAST_QUEUE(1500, Duration.ofSeconds(1)),
  UNEVEN(200, Duration.ofSeconds(1)),
  LATE(200, Duration.ofSeconds(1)),
  SLOW,
  /** No route of the gateway, but a {@link BeanSender}. */
  SLOW_BEAN,
  TIMES_OUT,
  HUNG_UP,
  CAMPAIGN,

  // Only under Setup.FAIRNESS.
  WEIGHTED(200, Duration.ofSeconds(1)),
  SLOTS(1000, Duration.ofSeconds(1)),
  PARKED(200, Duration.ofSeconds(1)),
  CROWDED,

  // No single window to judge: the fault that uses one of these says what must hold.
  WARM_UP(0, Duration.ZERO),
  STOCK(0, Duration.ZERO),
  ALLOW(0, Duration.ZERO),
  LOCAL(0, Duration.ZERO),
  HOURLY(0, Duration.ZERO),
  CALLERS(0, Duration.ZERO),
  PHONES(0, Duration.ZERO),
  LONG_QUEUE(0, Duration.ZERO),
  QUOTA(0, Duration.ZERO),
  PAUSED(0, Duration.ZERO),
  CAPPED(0, Duration.ZERO);

  private final int limit;
  private final Duration window;

  Route() {
    this(100, Duration.ofSeconds(1));
  }

  Route(int limit, Duration window) {
    this.limit = limit;
    this.window = window;
  }

  int limit() {
    return limit;
  }

  Duration window() {
    return window;
  }

  String id() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  String path() {
    return "/" + id();
  }

  boolean hasOneWindow() {
    return limit > 0;
  }

  boolean retries() {
    return this == RETRY_BEFORE || this == RETRY_AFTER;
  }
}
