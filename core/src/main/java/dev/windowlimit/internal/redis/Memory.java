package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Rule;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * What a gateway keeps of a channel from one call to the next. The script notices by it that Redis
 * has lost something, and writes that back from it. Not thread-safe.
 */
final class Memory {

  final String gatewayId = Long.toHexString(ThreadLocalRandom.current().nextLong());
  String server = "";
  long lastSeenMicros;

  /** Only the script reads it. */
  byte[] memo = new byte[0];

  boolean readsFirstRelease;
  private final Map<String, Deque<Occupancy.Entry>> logCopies = new HashMap<>();

  /** With a copy of each shared log here, a reply carries only the new entries. */
  Deque<Occupancy.Entry> logCopy(Rule shared) {
    return logCopies.computeIfAbsent(shared.limit().name(), _ -> new ArrayDeque<>());
  }

  /** A copy that replies no longer keep up to date would later pass for a loss. */
  void keepCopiesOf(List<Rule> shared) {
    if (logCopies.size() > shared.size()) {
      logCopies.keySet().retainAll(shared.stream().map(rule -> rule.limit().name()).toList());
    }
  }
}
