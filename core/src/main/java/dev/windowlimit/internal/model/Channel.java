package dev.windowlimit.internal.model;

import dev.windowlimit.policy.Rate;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a provider allows.
 *
 * @param id keeps a route's own channel apart from a named channel that is called the same
 * @param name the channel's name, or the id of the route whose {@code limit} made it
 * @param margin how much the network delay may vary, unless that is learnt from the replies
 * @param backOff the replies that pause the channel; the first match wins
 * @param maxQueued the most requests that wait on one gateway
 * @param maxConcurrent the most requests open at the provider, or 0 for any number
 * @param sharing how callers share it when they queue, unless it is first come, first served
 */
public record Channel(
    String id,
    String name,
    boolean ofRoute,
    List<Limit> limits,
    @Nullable Duration margin,
    List<BackOffRule> backOff,
    int maxQueued,
    int maxConcurrent,
    @Nullable Sharing sharing) {

  /** Names {@link #maxConcurrent} where the limits have their names. */
  public static final String MAX_CONCURRENT = "max-concurrent";

  public static final int DEFAULT_MAX_QUEUED = 10_000;

  public Channel {
    limits = List.copyOf(limits);
    backOff = List.copyOf(backOff);
  }

  /** A channel under {@code window-limit.channels}. */
  public static Channel named(
      String name,
      List<Limit> limits,
      @Nullable Duration margin,
      List<BackOffRule> backOff,
      int maxQueued) {
    return new Channel(name, name, false, limits, margin, backOff, maxQueued, 0, null);
  }

  /** The channel that a route's {@code limit} argument makes. */
  public static Channel ofRoute(String routeId, Rate rate) {
    List<Limit> limits = List.of(Limit.of(routeId, rate));
    return new Channel(
        idOfRoute(routeId), routeId, true, limits, null, List.of(), DEFAULT_MAX_QUEUED, 0, null);
  }

  public Channel withMaxConcurrent(int most) {
    return new Channel(id, name, ofRoute, limits, margin, backOff, maxQueued, most, sharing);
  }

  public Channel withSharing(@Nullable Sharing how) {
    return new Channel(id, name, ofRoute, limits, margin, backOff, maxQueued, maxConcurrent, how);
  }

  public static String idOfRoute(String routeId) {
    return "route:" + routeId;
  }

  public boolean capsRecipients() {
    return limits.stream().anyMatch(Limit::capsRecipients);
  }

  /** How much longer than its window every send counts. */
  public Duration fixedMargin() {
    return margin == null ? Timing.duration(Timing.LEARNT_MARGIN_MICROS) : margin;
  }
}
