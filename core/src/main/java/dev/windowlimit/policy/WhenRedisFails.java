package dev.windowlimit.policy;

/** What happens to a request while Redis cannot be reached. */
public sealed interface WhenRedisFails {

  /** Waits for Redis as long as the request may wait, then refuses. */
  record Reject() implements WhenRedisFails {}

  /** Lets everything through. */
  record Allow() implements WhenRedisFails {}

  /**
   * Each gateway on its own lets some through.
   *
   * @param rate the messages that one gateway lets through
   */
  record LocalRate(Rate rate) implements WhenRedisFails {}
}
