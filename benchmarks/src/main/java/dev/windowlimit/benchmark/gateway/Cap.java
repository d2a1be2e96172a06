package dev.windowlimit.benchmark.gateway;

import java.time.Duration;
import java.util.List;

/** The caps on each phone, tightest first. No window ends or refills within a run. */
public enum Cap {
  HOUR(5, 1),
  SHIFT(8, 8),
  DAY(10, 24);

  public static final List<Cap> ALL = List.of(values());

  public final int limit;
  public final Duration window;

  Cap(int limit, int hours) {
    this.limit = limit;
    this.window = Duration.ofHours(hours);
  }

  /** The key under which a peer keeps this cap for a phone. */
  String key(String phone) {
    return name().charAt(0) + phone;
  }
}
