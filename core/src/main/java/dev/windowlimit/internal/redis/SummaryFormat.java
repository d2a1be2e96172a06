package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.redis.QueueSummary.Mark;
import dev.windowlimit.internal.redis.QueueSummary.Tier;
import dev.windowlimit.internal.redis.QueueSummary.Turns;
import dev.windowlimit.policy.Priority;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes and reads a queue summary. The first release's ends after the marks. */
final class SummaryFormat {

  private static final int TIERS = Priority.values().length;

  private SummaryFormat() {}

  static byte[] write(QueueSummary summary, long now) {
    Bytes out = new Bytes(256);
    summary.tiers().forEach(tier -> out.number(now - tier.oldestMicros()).amount(tier.total()));
    for (Tier tier : summary.tiers()) {
      out.count(tier.marks().size());
      for (Mark mark : tier.marks()) {
        out.fraction(summary.byTurn() ? mark.position() : now - mark.position());
        out.amount(mark.behind());
      }
    }
    write(out, summary.refusedSizes());
    summary.turns().forEach(turns -> write(out.fraction(turns.served()), turns.loads()));
    // Last, where the script finds them without reading the rest.
    summary.turns().forEach(turns -> out.fraction(turns.first()));
    return out.toArray();
  }

  private static void write(Bytes out, Map<Long, Long> table) {
    out.count(table.size());
    table.forEach((key, value) -> out.bits(key).bits(value));
  }

  static QueueSummary read(ByteBuffer in, long writtenAt) {
    List<Mark> heads = readMarks(in, TIERS);
    List<List<Mark>> marks = heads.stream().map(_ -> readMarks(in, in.getInt())).toList();
    Map<Long, Long> refusedSizes = in.hasRemaining() ? readTable(in) : Map.of();
    boolean byTurn = in.hasRemaining();
    List<Tier> tiers = new ArrayList<>();
    List<Turns> turns = new ArrayList<>();
    for (int rank = 0; rank < TIERS; rank++) {
      List<Mark> placed =
          marks.get(rank).stream()
              .map(mark -> byTurn ? mark : new Mark(writtenAt - mark.position(), mark.behind()))
              .toList();
      Mark head = heads.get(rank);
      tiers.add(new Tier(writtenAt - (long) head.position(), head.behind(), placed));
      if (byTurn) {
        double first = in.getDouble(in.limit() - (TIERS - rank) * Double.BYTES);
        turns.add(new Turns(in.getDouble(), first, readTable(in)));
      }
    }
    return new QueueSummary(tiers, turns, refusedSizes);
  }

  private static List<Mark> readMarks(ByteBuffer in, int count) {
    List<Mark> marks = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      marks.add(new Mark(in.getDouble(), new Amount((long) in.getDouble(), (long) in.getDouble())));
    }
    return marks;
  }

  private static Map<Long, Long> readTable(ByteBuffer in) {
    Map<Long, Long> table = new HashMap<>();
    for (int left = in.getInt(); left > 0; left--) {
      table.put(in.getLong(), in.getLong());
    }
    return table;
  }
}
