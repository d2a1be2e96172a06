package dev.windowlimit.internal.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A place in the configuration. It reads the values found there, and words their mistakes.
 *
 * @param prefix what stands before a key in a message, such as {@code window-limit.channels.sms.}
 */
public record Section(String prefix) {

  /** The arguments of a route's filter. */
  public static Section ofRoute(String routeId) {
    return new Section("Route '" + routeId + "': ");
  }

  /** The section under one of this one's keys. */
  public Section under(String key) {
    return new Section(prefix + key + ".");
  }

  /** Reads a value with a parser whose {@code IllegalArgumentException} gives the remedy. */
  public <T> T read(String key, String text, Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      String remedy = String.valueOf(e.getMessage());
      throw wrong(key, text, remedy.endsWith(".") ? remedy : remedy + ".");
    }
  }

  /** Reads a value that may be left out. */
  public <T> Optional<T> optional(String key, @Nullable String text, Function<String, T> parser) {
    return Optional.ofNullable(text).map(present -> read(key, present, parser));
  }

  /** A key whose value cannot stand. Never give it a secret or a {@code per} value. */
  public InvalidConfigurationException wrong(String key, Object value, String remedy) {
    return mistake(key, "is '" + value + "'", remedy);
  }

  /** A key that must be given. */
  public InvalidConfigurationException missing(String key, String remedy) {
    return mistake(key, "is missing", remedy);
  }

  /** Any other mistake: the problem is what the sentence says after the key. */
  public InvalidConfigurationException mistake(String key, String problem, String remedy) {
    return new InvalidConfigurationException(prefix + key + " " + problem + ".", remedy);
  }

  /** A key that does not exist. Its value stays out, since it may be a misplaced secret. */
  public InvalidConfigurationException unknown(String key, Collection<String> known) {
    if (key.matches("\\d{3}\\b.*")) {
      return mistake(
          key,
          "is not a known key",
          "Between { and }, a comma ends a value: write 1000 or 1_000, not 1,000.");
    }
    return mistake(key, "is not a known key", suggest(key, known));
  }

  /** Names the nearest of the known words, if one is near, and then lists them all. */
  public static String suggest(String word, Collection<String> known) {
    String guess = nearest(word, known).map(name -> "Did you mean '" + name + "'? ").orElse("");
    return guess + "Use one of: " + String.join(", ", known) + ".";
  }

  /** The known word that this one is likely a misspelling of. */
  public static Optional<String> nearest(String word, Collection<String> known) {
    String plain = relaxed(word);
    return known.stream()
        .filter(name ->
            distance(plain, relaxed(name)) <= Math.max(2, plain.length() / 3)
                || (plain.length() > 3 && relaxed(name).contains(plain))
                || plain.contains(relaxed(name)))
        .min(Comparator.comparingInt(name -> distance(plain, relaxed(name))));
  }

  /** What is left of a key for Spring, which takes max-wait, maxWait and MAX_WAIT as one. */
  public static String relaxed(String key) {
    return key.replace("-", "").replace("_", "").toLowerCase(Locale.ROOT);
  }

  /** The fewest insertions, deletions and changes that turn one word into the other. */
  private static int distance(String from, String to) {
    int[] row = new int[to.length() + 1];
    for (int j = 0; j < row.length; j++) {
      row[j] = j;
    }
    for (int i = 1; i <= from.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j < row.length; j++) {
        int changed = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(changed, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
