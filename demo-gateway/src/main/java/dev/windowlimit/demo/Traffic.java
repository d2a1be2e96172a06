package dev.windowlimit.demo;

import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.TimeUnit;

/** One lane as its callers see it: what they offer, how long they wait, and what is refused. */
final class Traffic {

  /**
   * Counts are messages.
   *
   * @param offered in the last second
   * @param backlog offered and not yet answered
   * @param waitMillis the age of the oldest request in the backlog
   * @param refused answered by the gateway and not by the provider
   */
  record Report(int offered, int backlog, long waitMillis, long longestWaitMillis, long refused) {}

  private record Waiting(long sinceNanos, int messages) {
    long millis(long nowNanos) {
      return TimeUnit.NANOSECONDS.toMillis(nowNanos - sinceNanos);
    }
  }

  private final LastSecond offered = new LastSecond();
  private final SequencedMap<Object, Waiting> oldestFirst = new LinkedHashMap<>();
  private long longestWaitMillis;
  private long refused;

  synchronized void offer(Object request, int messages, long nowNanos) {
    offered.add(nowNanos, messages);
    oldestFirst.put(request, new Waiting(nowNanos, messages));
  }

  synchronized void finish(Object request, boolean wasRefused, long nowNanos) {
    Waiting waiting = oldestFirst.remove(request);
    if (waiting != null) {
      longestWaitMillis = Math.max(longestWaitMillis, waiting.millis(nowNanos));
      refused += wasRefused ? waiting.messages() : 0;
    }
  }

  synchronized Report report(long nowNanos) {
    int backlog = oldestFirst.values().stream().mapToInt(Waiting::messages).sum();
    long waitMillis = backlog == 0 ? 0 : oldestFirst.firstEntry().getValue().millis(nowNanos);
    return new Report(offered.count(nowNanos), backlog, waitMillis, longestWaitMillis, refused);
  }
}
