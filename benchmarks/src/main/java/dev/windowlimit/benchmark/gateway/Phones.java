package dev.windowlimit.benchmark.gateway;

import java.util.List;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;

/**
 * A stretch of one pass over distinct mobile numbers. A pass visits each number once, and each pass
 * has an order of its own, so that the phones of a batch differ in their histories.
 *
 * @param among how many numbers a pass has; in the first pass, those beyond are new ones
 * @param first the position in the pass at which the stretch starts
 */
public record Phones(int among, int pass, int first, int count) {
  // A prime above any number of phones, so that its multiples visit every one.
  private static final long STEP = 1_618_033_999;

  public static List<String> from(int first, int count) {
    return new Phones(count, 0, first, count).numbers();
  }

  /** A request body that has the numbers under {@code to}. */
  public static String json(List<String> phones) {
    return "{\"to\":[\"" + String.join("\",\"", phones) + "\"],\"text\":\"Your code is 123456\"}";
  }

  public List<List<String>> batches(int size) {
    return numbers().stream().gather(Gatherers.windowFixed(size)).toList();
  }

  private List<String> numbers() {
    return IntStream.range(first, first + count).mapToObj(this::number).toList();
  }

  private String number(int position) {
    long index = position;
    for (int i = 0; i < pass; i++) {
      index = index * STEP % among;
    }
    return "+86" + (13_800_000_000L + index);
  }
}
