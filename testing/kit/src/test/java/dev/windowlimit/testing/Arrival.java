package dev.windowlimit.testing;

/**
 * A request as the provider received it. It arrived at some moment from {@code earliestNanos} to
 * {@code latestNanos}, both on the scale of {@link System#nanoTime()}.
 *
 * @param readNanos when the provider got round to reading it
 * @param call the id of the {@link Call} that it came from, or -1
 * @param protocol such as {@code https HTTP/2.0}
 */
public record Arrival(
    long earliestNanos,
    long latestNanos,
    long readNanos,
    String path,
    long call,
    int messages,
    String protocol) {

  /** One that is only known to have arrived by the time that it was read. */
  public Arrival(
      long earliestNanos, long latestNanos, String path, long call, int messages, String protocol) {
    this(earliestNanos, latestNanos, latestNanos, path, call, messages, protocol);
  }
}
