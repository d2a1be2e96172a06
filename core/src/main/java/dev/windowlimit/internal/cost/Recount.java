package dev.windowlimit.internal.cost;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import java.time.Duration;
import reactor.core.publisher.Mono;

/** Reads a request again, since a refresh can give its channel limits that need more of it. */
@FunctionalInterface
public interface Recount {

  /** For a sender whose demand says all that it can. */
  Recount NEVER = channel -> Mono.empty();

  /** The demand under these settings, or nothing if it was read under them already. */
  Mono<Demand> under(Channel channel);

  /** A request that was in order when it came is not to blame for limits that came after it. */
  static Refusal outdated(Refusal cause) {
    return cause.reason() == Refusal.Reason.QUOTA_EXCEEDED
        ? cause
        : Refusal.temporary(
            Refusal.Reason.REDUCED_CAPACITY,
            "The channel's limits changed while this request waited. " + cause.detail(),
            Duration.ofSeconds(1));
  }
}
