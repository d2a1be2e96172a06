package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Sender;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/**
 * Gives batches their chance. Single messages would keep a queue full to the edge of max-wait, so
 * that a batch always came a little too late. Once a batch has been refused, requests that may wait
 * about as long join the queue only if that batch could. Any thread.
 */
public final class Headroom {

  private static final long MEMORY_MICROS = 10_000_000;

  /** A refusal is told for long enough that every gateway with a queue hears of it. */
  private static final long TOLD_MICROS = 200_000;

  private static final long RENEWAL_MICROS = 1_000_000;

  private record Refused(long messages, long atMicros, boolean here) {}

  private final Map<Long, Refused> largest = new ConcurrentHashMap<>();
  private volatile boolean news;

  /** Whether the shared windows have room in time for a newcomer, and for such a batch instead. */
  public boolean admits(
      Forecast forecast, Sender sender, RequestCost cost, Amount ahead, long now, long deadline) {
    Refused batch = largest.isEmpty() || ahead.isZero() ? null : largest.get(classOf(sender));
    long kept = batch == null || now > batch.atMicros + MEMORY_MICROS ? 0 : batch.messages;
    long needed = Math.max(cost.messages(), kept);
    boolean fits = forecast.fitAtMicros(now, sender.priority(), ahead, needed) <= deadline;
    if (!fits
        && deservesRoom(sender, cost)
        && note(classOf(sender), new Refused(cost.messages(), now, true))) {
      news = true;
    }
    return fits;
  }

  private static boolean deservesRoom(Sender sender, RequestCost cost) {
    if (cost.messages() == 1 || sender.maxWait().isZero()) {
      return false;
    }
    for (Rule rule : cost.rules().shared()) {
      // Keeping room for a larger one would leave the limit unused.
      if (rule.limit().counts() == Limit.Counts.MESSAGES
          && 2 * cost.messages() > rule.capacity(sender.priority())) {
        return false;
      }
    }
    return true;
  }

  private boolean note(long kind, Refused batch) {
    Refused known = largest.get(kind);
    long age = known == null ? Timing.NEVER : batch.atMicros - known.atMicros;
    boolean replaces =
        known == null
            || batch.messages > known.messages
            || age > (batch.messages == known.messages ? RENEWAL_MICROS : MEMORY_MICROS);
    if (replaces) {
      largest.put(kind, batch);
    }
    return replaces;
  }

  /** The priority, and the max-wait to within a factor of two. */
  private static long classOf(Sender sender) {
    return Long.SIZE * (long) sender.priority().rank()
        + Long.numberOfLeadingZeros(sender.maxWait().toMillis());
  }

  /** Whether the other gateways are yet to be told of a refused batch. */
  public boolean hasNews() {
    return news;
  }

  Map<Long, Long> tell(long now) {
    news = false;
    return largest.isEmpty()
        ? Map.of()
        : largest.entrySet().stream()
            .filter(each -> each.getValue().here && now < each.getValue().atMicros + TOLD_MICROS)
            .collect(Collectors.toMap(Map.Entry::getKey, each -> each.getValue().messages));
  }

  void learn(Map<Long, Long> told, long now) {
    told.forEach((kind, messages) -> note(kind, new Refused(messages, now, false)));
  }
}
