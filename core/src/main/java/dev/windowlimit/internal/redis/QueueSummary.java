package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Priority;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * What a gateway tells the others about its queue. Times are microseconds on the local clock, and
 * travel as ages, so the gateways' clocks need not agree.
 *
 * @param tiers one for each priority, highest first
 */
public record QueueSummary(List<Tier> tiers) {

  /**
   * The waiters of one priority.
   *
   * @param oldest the first one's arrival
   * @param total all of them
   * @param marks a sample of them, oldest first
   */
  public record Tier(long oldest, Amount total, List<Mark> marks) {}

  /**
   * A place in a tier. It counts from the back, which stays true while the front is served.
   *
   * @param arrival the arrival of the waiter in that place
   * @param behind all that are behind that waiter
   */
  public record Mark(long arrival, Amount behind) {}

  /** The waiters that certainly go before one of this priority and arrival. */
  public Amount ahead(Priority priority, long arrival) {
    Amount ahead = Amount.ZERO;
    for (int higher = 0; higher < priority.rank(); higher++) {
      ahead = ahead.plus(tiers.get(higher).total());
    }
    Tier same = tiers.get(priority.rank());
    Amount behind = arrival == Long.MAX_VALUE ? Amount.ZERO : same.total();
    for (int i = 0; arrival != Long.MAX_VALUE && i < same.marks().size(); i++) {
      if (same.marks().get(i).arrival() < arrival - Timing.ORDER_SLACK_MICROS) {
        behind = same.marks().get(i).behind();
      }
    }
    return ahead.plus(same.total().minus(behind));
  }

  byte[] write(long now) {
    Bytes out = new Bytes();
    for (Tier tier : tiers) {
      out.number(now - tier.oldest()).number(tier.total().messages());
      out.number(tier.total().requests());
    }
    for (Tier tier : tiers) {
      out.count(tier.marks().size());
      for (Mark mark : tier.marks()) {
        out.number(now - mark.arrival()).number(mark.behind().messages());
        out.number(mark.behind().requests());
      }
    }
    return out.toArray();
  }

  static QueueSummary read(ByteBuffer in, long writtenAt) {
    List<Mark> heads = readMarks(in, Priority.values().length, writtenAt);
    List<Tier> tiers = new ArrayList<>();
    for (Mark head : heads) {
      tiers.add(new Tier(head.arrival(), head.behind(), readMarks(in, in.getInt(), writtenAt)));
    }
    return new QueueSummary(tiers);
  }

  private static List<Mark> readMarks(ByteBuffer in, int count, long writtenAt) {
    List<Mark> marks = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      marks.add(new Mark(writtenAt - Bytes.readNumber(in), Reply.readAmount(in)));
    }
    return marks;
  }
}
