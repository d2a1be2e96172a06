package dev.windowlimit.policy;

import java.time.Duration;
import java.util.Objects;

/**
 * How a route, or a sender in Java, uses a channel.
 *
 * @param name the {@code route} tag of its meters
 * @param priority its place in the queue
 * @param maxWait how long one of its requests may queue
 * @param whenRedisFails what happens to its requests while Redis cannot be reached
 * @param dryRun whether its requests go out at once and only their would-be outcome is recorded
 */
public record Sender(
    String name,
    Priority priority,
    Duration maxWait,
    WhenRedisFails whenRedisFails,
    boolean dryRun) {

  /** The longest {@code maxWait}. */
  public static final Duration LONGEST_WAIT = Duration.ofDays(1);

  public Sender {
    Objects.requireNonNull(name, "A sender needs a name");
    Objects.requireNonNull(priority, "A sender needs a priority");
    Objects.requireNonNull(whenRedisFails, "A sender needs a whenRedisFails");
    if (maxWait.isNegative() || maxWait.compareTo(LONGEST_WAIT) > 0) {
      throw new IllegalArgumentException("max-wait must be from 0 to 1d, not " + maxWait);
    }
  }

  /** A sender of normal priority that never waits and is refused while Redis is away. */
  public static Sender named(String name) {
    return new Sender(name, Priority.NORMAL, Duration.ZERO, new WhenRedisFails.Reject(), false);
  }

  /** This sender with another priority. */
  public Sender withPriority(Priority priority) {
    return new Sender(name, priority, maxWait, whenRedisFails, dryRun);
  }

  /** This sender with another longest wait. */
  public Sender withMaxWait(Duration maxWait) {
    return new Sender(name, priority, maxWait, whenRedisFails, dryRun);
  }

  /** This sender with another treatment of Redis failures. */
  public Sender withWhenRedisFails(WhenRedisFails whenRedisFails) {
    return new Sender(name, priority, maxWait, whenRedisFails, dryRun);
  }

  /** This sender with its dry run turned on or off. */
  public Sender withDryRun(boolean dryRun) {
    return new Sender(name, priority, maxWait, whenRedisFails, dryRun);
  }
}
