package dev.windowlimit.policy;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Why a request may not be sent. It spent no quota.
 *
 * @param reason the kind of cause
 * @param detail the cause in a sentence, free of recipients and {@code per} values
 * @param retryAfter the time after which the same request fits, if it ever can
 * @param limits the names of the limits that have no room
 * @param recipients the zero-based positions of the recipients that are over their cap
 * @param quota the tightest limit, where it is known
 */
public record Refusal(
    Reason reason,
    String detail,
    @Nullable Duration retryAfter,
    List<String> limits,
    List<Integer> recipients,
    @Nullable Quota quota) {

  /** The kinds of cause. */
  public enum Reason {
    /** A limit has no room in time. */
    QUOTA_EXCEEDED,
    /** The channel is paused or overloaded, or its queue is full. */
    REDUCED_CAPACITY,
    /** The request cannot be counted. */
    INVALID,
    /** The request can never fit, or is over a size limit. */
    TOO_LARGE,
    /** The request's body did not arrive in time. */
    TOO_SLOW,
    /** Redis is away, or this gateway is stopping. */
    UNAVAILABLE
  }

  /** A refusal that sending the same request again does not mend. */
  public static Refusal of(Reason reason, String detail) {
    return new Refusal(reason, detail, null, List.of(), List.of(), null);
  }

  /** A refusal that passes with time and is not due to a limit. */
  public static Refusal temporary(Reason reason, String detail, Duration retryAfter) {
    return new Refusal(reason, detail, retryAfter, List.of(), List.of(), null);
  }
}
