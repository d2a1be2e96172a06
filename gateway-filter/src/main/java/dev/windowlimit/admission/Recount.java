package dev.windowlimit.admission;

import dev.windowlimit.policy.Channel;
import dev.windowlimit.policy.Demand;
import reactor.core.publisher.Mono;

/** Reads a request again, since a refresh can give its channel limits that need more of it. */
@FunctionalInterface
public interface Recount {

  /** For a sender whose demand says all that it can. */
  Recount NEVER = channel -> Mono.empty();

  /** The demand under these settings, or nothing if it was read under them already. */
  Mono<Demand> under(Channel channel);
}
