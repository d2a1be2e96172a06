package dev.windowlimit.internal.model;

import java.util.Comparator;

/**
 * Names what was sent to one recipient, or by one caller, with 96 bits of a digest.
 *
 * @param field the first 64, which name it in its shard
 * @param rest the other 32, which begin with the shard
 */
public record History(Store store, long field, int rest) implements Comparable<History> {

  private static final Comparator<History> ORDER =
      Comparator.comparingLong(History::field)
          .thenComparingInt(History::rest)
          .thenComparing(history -> history.store.id());

  public int shard() {
    return (rest >>> 24) % store.shards();
  }

  @Override
  public int compareTo(History other) {
    return ORDER.compare(this, other);
  }
}
