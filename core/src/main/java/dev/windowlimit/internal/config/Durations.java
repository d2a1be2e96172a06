package dev.windowlimit.internal.config;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as the configuration spells them. Unlike Spring's, they never default to a unit. */
public final class Durations {

  private static final Pattern AMOUNT_AND_UNIT =
      Pattern.compile("(\\d{1,12}(?:\\.\\d{1,9})?) *([a-z]+)");

  /** Largest first, each with the spelling that is printed first. */
  private enum Unit {
    DAY(86_400_000, "d|days?"),
    HOUR(3_600_000, "h|hrs?|hours?"),
    MINUTE(60_000, "m|mins?|minutes?"),
    SECOND(1_000, "s|secs?|seconds?"),
    MILLISECOND(1, "ms|millis|milliseconds?");

    final long millis;
    final String spellings;

    Unit(long millis, String spellings) {
      this.millis = millis;
      this.spellings = spellings;
    }

    String symbol() {
      return spellings.substring(0, spellings.indexOf('|'));
    }
  }

  private Durations() {}

  /**
   * Reads {@code 0}, {@code 250ms}, {@code 1.5s}, {@code 2 hours} or {@code PT10S}.
   *
   * @throws IllegalArgumentException with the remedy as its message
   */
  public static Duration parse(String text, Duration min, Duration max) {
    Duration duration =
        read(text)
            .orElseThrow(() ->
                new IllegalArgumentException(
                    "Write a number with one unit (ms, s, m, h or d), such as 250ms or 10s."));
    if (!isWithin(duration, min, max)) {
      throw new IllegalArgumentException(
          "Write a duration from %s to %s, in whole milliseconds."
              .formatted(format(min), format(max)));
    }
    return duration;
  }

  /** Spells a duration in the largest unit that divides it, such as {@code 90s}. */
  public static String format(Duration duration) {
    if (duration.isZero()) {
      return "0";
    }
    for (Unit unit : Unit.values()) {
      long amount = duration.toMillis() / unit.millis;
      if (Duration.ofMillis(amount * unit.millis).equals(duration)) {
        return amount + unit.symbol();
      }
    }
    return duration.toString();
  }

  public static boolean isWithin(Duration duration, Duration min, Duration max) {
    return duration.compareTo(min) >= 0
        && duration.compareTo(max) <= 0
        && duration.toNanosPart() % 1_000_000 == 0;
  }

  public static Optional<Duration> read(String text) {
    String plain = Values.plain(text).toLowerCase(Locale.ROOT);
    if (plain.equals("0")) {
      return Optional.of(Duration.ZERO);
    }
    Matcher parts = AMOUNT_AND_UNIT.matcher(plain);
    if (parts.matches()) {
      return Arrays.stream(Unit.values())
          .filter(unit -> parts.group(2).matches(unit.spellings))
          .findFirst()
          .map(unit -> times(new BigDecimal(parts.group(1)), unit));
    }
    try {
      return Optional.of(Duration.parse(plain));
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }

  private static Duration times(BigDecimal amount, Unit unit) {
    BigDecimal seconds = amount.multiply(BigDecimal.valueOf(unit.millis, 3));
    long nanos = seconds.remainder(BigDecimal.ONE).movePointRight(9).longValue();
    return Duration.ofSeconds(seconds.longValue(), nanos);
  }
}
