package dev.windowlimit.internal.engine;

import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;

/**
 * A request that has come to a channel, and the heap that it holds if it has to wait.
 *
 * @param atMicros when its max-wait began
 * @param callerBytes what its caller keeps for it, such as an exchange and a connection
 * @param paidBytes what it has taken from the budget already, for its body
 */
public record Arrival(Sender sender, long atMicros, long callerBytes, long paidBytes) {

  /** A waiter, its place in the queue's lists, and the subscribers that lead to it. */
  private static final int WAITER_BYTES = 1024;

  /** A string, its array and a reference to it. */
  private static final int STRING_BYTES = 44;

  /** What a recipient or a caller adds to a request's cost, whatever the number of its limits. */
  private static final int WINDOW_BYTES = 96;

  /** Before it has been counted. */
  long bytes() {
    return WAITER_BYTES + callerBytes;
  }

  long bytesWith(Demand demand) {
    long bytes = bytes();
    for (String recipient : demand.recipients()) {
      bytes += bytesOf(recipient);
    }
    for (String value : demand.perValues().values()) {
      bytes += bytesOf(value);
    }
    return bytes;
  }

  private static long bytesOf(String value) {
    return STRING_BYTES + 2L * value.length() + WINDOW_BYTES;
  }
}
