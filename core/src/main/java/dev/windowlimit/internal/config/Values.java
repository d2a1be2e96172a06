package dev.windowlimit.internal.config;

import java.math.BigInteger;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Reads plain values as people write them. Each exception's message is the remedy. */
public final class Values {

  /** Commas and spaces must part thousands, so that a decimal comma is never read as one. */
  private static final Pattern WHOLE_NUMBER =
      Pattern.compile("\\d[\\d_]{0,30}|\\d{1,3}(?:[, ]\\d{3}){1,10}");

  private Values() {}

  /** Reads {@code 1000}, {@code 1_000} or {@code 1,000}. */
  public static long wholeNumber(String text, long min, long max) {
    String plain = plain(text);
    if (WHOLE_NUMBER.matcher(plain).matches()) {
      BigInteger number = new BigInteger(plain.replaceAll("\\D", ""));
      if (number.bitLength() < Long.SIZE
          && number.longValue() >= min
          && number.longValue() <= max) {
        return number.longValue();
      }
    }
    throw new IllegalArgumentException("Write a whole number from " + min + " to " + max + ".");
  }

  /** Reads the words that Spring takes for true and false. */
  public static boolean flag(String text) {
    return switch (plain(text).toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on", "1" -> true;
      case "false", "no", "off", "0" -> false;
      default -> throw new IllegalArgumentException("Write true or false.");
    };
  }

  /** Reads the name of a constant, in any case. */
  public static <E extends Enum<E>> E choice(String text, Class<E> type) {
    E[] constants = type.getEnumConstants();
    List<String> names =
        Arrays.stream(constants).map(each -> each.name().toLowerCase(Locale.ROOT)).toList();
    int index = names.indexOf(plain(text).toLowerCase(Locale.ROOT));
    if (index < 0) {
      throw new IllegalArgumentException(Section.suggest(text, names));
    }
    return constants[index];
  }

  /** Undoes the full-width characters of an input method and the hard spaces of a web page. */
  public static String plain(String text) {
    return Normalizer.normalize(text, Normalizer.Form.NFKC).strip();
  }
}
