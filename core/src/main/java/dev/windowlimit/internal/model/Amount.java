package dev.windowlimit.internal.model;

/** Some traffic, in both of the units that a limit can count. */
public record Amount(long messages, long requests) {

  public static final Amount ZERO = new Amount(0, 0);

  public static Amount ofRequest(long messages) {
    return new Amount(messages, 1);
  }

  /** This amount in a limit's unit. */
  public long in(Limit.Counts unit) {
    return unit == Limit.Counts.MESSAGES ? messages : requests;
  }

  public Amount plus(Amount other) {
    return new Amount(messages + other.messages, requests + other.requests);
  }

  /** What this has more than the other, never below zero. */
  public Amount minus(Amount other) {
    return new Amount(
        Math.max(0, messages - other.messages), Math.max(0, requests - other.requests));
  }

  public boolean isZero() {
    return messages == 0 && requests == 0;
  }
}
