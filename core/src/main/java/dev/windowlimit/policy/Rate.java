package dev.windowlimit.policy;

import dev.windowlimit.internal.config.Durations;
import dev.windowlimit.internal.config.Values;
import java.time.Duration;
import java.util.regex.Pattern;

/**
 * At most {@code limit} in any {@code window}.
 *
 * @param limit n, from 0 to {@link #MAX_LIMIT}
 * @param window the window, from 1 ms to {@link #LONGEST_WINDOW}; for a month, the longest one
 * @param monthly whether the window was written as {@code 1month}, which needs a time zone
 */
public record Rate(long limit, Duration window, boolean monthly) {

  /** Keeps running totals exact in the script, whose numbers are doubles. */
  public static final long MAX_LIMIT = 1_000_000_000_000L;

  /** A leap year. */
  public static final Duration LONGEST_WINDOW = Duration.ofDays(366);

  private static final Duration SHORTEST_WINDOW = Duration.ofMillis(1);
  private static final Duration LONGEST_MONTH = Duration.ofDays(31);
  private static final Pattern ONE_MONTH = Pattern.compile("(?i)(?:1 *)?(?:mo|months?)");
  private static final Pattern CAPITAL_M = Pattern.compile("[\\d. ]*M");
  private static final Pattern UNIT_ALONE = Pattern.compile("[a-zA-Z]+");
  private static final String N_RANGE =
      "Write n, before the slash, as a whole number from 0 to " + MAX_LIMIT + ".";

  public Rate {
    if (limit < 0 || limit > MAX_LIMIT) {
      throw new IllegalArgumentException(N_RANGE);
    }
    if (!Durations.isWithin(window, SHORTEST_WINDOW, LONGEST_WINDOW)) {
      throw new IllegalArgumentException("Write a window from 1ms to 366d, in whole milliseconds.");
    }
  }

  /** At most {@code limit} in any span of this length. */
  public static Rate of(long limit, Duration window) {
    return new Rate(limit, window, false);
  }

  /**
   * Reads {@code n/window}, such as {@code 200/1s}, {@code 200/s} or {@code 1,000 / 10 min}.
   *
   * @throws IllegalArgumentException with the remedy as its message
   */
  public static Rate parse(String text) {
    String[] parts = Values.plain(text).split("/", -1);
    if (parts.length != 2) {
      throw new IllegalArgumentException("Write a rate as n/window, such as 200/1s or 5/10m.");
    }
    long limit;
    try {
      limit = Values.wholeNumber(parts[0], 0, MAX_LIMIT);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(N_RANGE, e);
    }
    String window = parts[1].strip();
    if (ONE_MONTH.matcher(window).matches()) {
      return new Rate(limit, LONGEST_MONTH, true);
    }
    // A wrong guess would let a month's quota out every minute.
    if (CAPITAL_M.matcher(window).matches()) {
      throw new IllegalArgumentException("M could mean either: write m for minutes, or 1month.");
    }
    return Durations.read(UNIT_ALONE.matcher(window).matches() ? "1" + window : window)
        .map(duration -> of(limit, duration))
        .orElseThrow(() ->
            new IllegalArgumentException(
                "Write the window as a number with one unit (ms, s, m, h or d), or as 1month."));
  }

  /** The spelling that {@link #parse} reads, such as {@code 200/1s}. */
  @Override
  public String toString() {
    return limit + "/" + (monthly ? "1month" : Durations.format(window));
  }
}
