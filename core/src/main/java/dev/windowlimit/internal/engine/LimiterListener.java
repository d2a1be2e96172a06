package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Sender;
import reactor.core.publisher.Mono;

/** Watches the channels, for meters and traces. It is called on event loops and must be quick. */
public interface LimiterListener {

  /** What became of a request. */
  enum Outcome {
    /** Let through without queueing. */
    PASSED,
    /** Let through after queueing. */
    DELAYED,
    /** No room in time. */
    REFUSED,
    /** Cannot be counted, or can never fit. */
    INVALID,
    /** Its caller left while it waited. */
    ABANDONED,
    /** Redis was away, or the gateway was shutting down. */
    UNAVAILABLE;

    /** The outcome of a refused request. */
    public static Outcome of(Refusal refusal) {
      return switch (refusal.reason()) {
        case QUOTA_EXCEEDED, REDUCED_CAPACITY -> REFUSED;
        case INVALID, TOO_LARGE, TOO_SLOW -> INVALID;
        case UNAVAILABLE -> UNAVAILABLE;
      };
    }
  }

  /** What can be read of a channel at any time. */
  interface Gauges {

    /** Its current settings. */
    Channel channel();

    /** The requests that wait on this gateway. */
    int queued();

    /** The share of a shared limit that is in use, from 0 to 1, or NaN if that is not known. */
    double usage(String limit);
  }

  /** A channel was added, or its settings changed. */
  default void configured(Gauges channel) {}

  /** A channel is no longer configured. */
  default void removed(Gauges channel) {}

  /**
   * A request was decided. One that cannot be counted is reported as one message. The caller is one
   * that has a weight, or else "other", and is empty without share-by.
   */
  default void decided(
      Channel channel,
      Sender sender,
      String caller,
      Outcome outcome,
      long messages,
      long waitedMicros) {}

  /** A call to Redis ended. */
  default void redisCalled(long tookMicros, boolean answered) {}

  /** Redis has lost some of what it was told, which the gateways can write back or cannot. */
  default void historyLost(boolean restorable) {}

  /** Wraps the wait of a request that cannot be decided on the spot. */
  default Mono<Decision> waiting(Channel channel, Sender sender, Mono<Decision> wait) {
    return wait;
  }
}
