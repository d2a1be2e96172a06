package dev.windowlimit.internal.redis;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/** A gateway's copy of a shared window's log, so that a reply carries only the new entries. */
final class LogCopy {

  private record Entry(long time, long amount) {}

  private final ArrayDeque<Entry> entries = new ArrayDeque<>();

  /** The time of the last entry, which may still grow. */
  long cursor() {
    return entries.isEmpty() ? 0 : entries.getLast().time();
  }

  /** Reads the time of the log's first entry, and its entries from the cursor on, or all. */
  void update(ByteBuffer in) {
    long first = Bytes.readNumber(in);
    int count = in.getInt();
    long replacedFrom = count == 0 ? 0 : (long) in.getDouble(in.position());
    while (!entries.isEmpty() && entries.getLast().time() >= replacedFrom) {
      entries.removeLast();
    }
    while (!entries.isEmpty() && entries.getFirst().time() < first) {
      entries.removeFirst();
    }
    for (int i = 0; i < count; i++) {
      long time = Bytes.readNumber(in);
      long before = Bytes.readNumber(in);
      entries.addLast(new Entry(time, Bytes.readNumber(in) - before));
    }
  }

  int size() {
    return entries.size();
  }

  void addTo(Occupancy.Builder occupancy) {
    for (Entry entry : entries) {
      occupancy.logged(entry.time(), entry.amount());
    }
  }
}
