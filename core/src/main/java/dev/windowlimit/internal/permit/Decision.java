package dev.windowlimit.internal.permit;

import dev.windowlimit.policy.Refusal;

/** A channel's answer to a request: a permit, or a refusal. */
public interface Decision {

  /** The request may not be sent. */
  record Refused(Refusal refusal) implements Decision {}
}
