package dev.windowlimit.internal.engine;

import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import java.util.Collection;
import java.util.function.LongSupplier;

/**
 * A request that has come to a channel, and the heap that it holds if it has to wait.
 *
 * @param atMicros when its max-wait began
 * @param callerBytes what its caller keeps for it, such as an exchange; asked only if it waits
 * @param paidBytes what it has taken from the budget already, such as for its body
 */
public record Arrival(Sender sender, long atMicros, LongSupplier callerBytes, long paidBytes) {

  /** A waiter, its place in the queue's lists, and the subscribers that lead to it. */
  private static final int WAITER_BYTES = 1024;

  /** A string, its array and a reference to it. */
  private static final int STRING_BYTES = 44;

  /** What a recipient or a caller adds to a request's cost, whatever the number of its limits. */
  private static final int WINDOW_BYTES = 96;

  /** Before it has been counted. */
  long bytes() {
    return WAITER_BYTES + callerBytes.getAsLong();
  }

  long bytesWith(Demand demand) {
    return bytes() + bytesOf(demand.recipients()) + bytesOf(demand.perValues().values());
  }

  /** What these recipients or callers take, with their part of the cost. */
  public static long bytesOf(Collection<String> values) {
    long bytes = 0;
    for (String value : values) {
      bytes += STRING_BYTES + 2L * value.length() + WINDOW_BYTES;
    }
    return bytes;
  }
}
