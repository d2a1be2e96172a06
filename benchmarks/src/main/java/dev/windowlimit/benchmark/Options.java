package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Contender;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * The command line.
 *
 * @param turn how long one contender runs in one round
 * @param warmUp the longest warm-up before each comparison
 * @param phones the most phones that are stored
 * @param jvm flags for the gateways' JVMs
 */
record Options(
    List<String> sections,
    int rounds,
    Duration turn,
    Duration warmUp,
    int phones,
    List<String> jvm,
    boolean peers,
    boolean write) {

  static Options parse(String... arguments) {
    List<String> sections = new ArrayList<>();
    List<String> jvm = new ArrayList<>();
    int rounds = 9;
    int turnMillis = 500;
    int warmUpSeconds = 90;
    int phones = 3_000_000;
    boolean peers = true;
    boolean write = false;
    Deque<String> words = new ArrayDeque<>(List.of(arguments));
    while (!words.isEmpty()) {
      String word = words.remove();
      switch (word) {
        case "--rounds" -> rounds = number(word, words);
        case "--turn" -> turnMillis = number(word, words);
        case "--warm-up" -> warmUpSeconds = number(word, words);
        case "--phones" -> phones = number(word, words, 500_000, 100_000_000);
        case "--jvm" -> jvm.add(value(word, words));
        case "--no-peers" -> peers = false;
        case "--write" -> write = true;
        case "--no-build" -> {} // For the script.
        default -> sections.add(word);
      }
    }
    if (write && !peers) {
      throw new IllegalArgumentException("--write needs the peers: leave out --no-peers");
    }
    return new Options(
        sections.isEmpty() ? List.of("headline") : sections,
        rounds,
        Duration.ofMillis(turnMillis),
        Duration.ofSeconds(warmUpSeconds),
        phones,
        jvm,
        peers,
        write);
  }

  List<Contender> contenders() {
    return peers ? List.of(Contender.values()) : List.of(Contender.PLAIN, Contender.OURS);
  }

  List<Contender> limiters() {
    return contenders().stream().filter(each -> each != Contender.PLAIN).toList();
  }

  /** For sections with many cases: a third of the rounds, at half the length. */
  Options brief() {
    return new Options(
        sections, Math.max(1, rounds / 3), turn.dividedBy(2), warmUp, phones, jvm, peers, write);
  }

  /** For a limit that is reached: turns of whole windows, so that each gets its steady share. */
  Options inWholeSeconds() {
    Duration whole = Duration.ofSeconds(turn.toSeconds() + 1);
    return new Options(sections, rounds, whole, warmUp, phones, jvm, peers, write);
  }

  private static String value(String option, Deque<String> words) {
    if (words.isEmpty()) {
      throw new IllegalArgumentException(option + " needs a value");
    }
    return words.remove();
  }

  private static int number(String option, Deque<String> words) {
    return number(option, words, 1, 999_999);
  }

  private static int number(String option, Deque<String> words, int least, int most) {
    String text = value(option, words);
    int number = text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : -1;
    if (number < least || number > most) {
      throw new IllegalArgumentException(
          "%s takes a number from %d to %d, not %s".formatted(option, least, most, text));
    }
    return number;
  }
}
