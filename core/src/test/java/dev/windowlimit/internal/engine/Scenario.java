package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import java.time.Instant;
import java.util.List;

/**
 * What is done to some gateways, as plain data. {@link Scenarios} draws one, {@link Run} plays it,
 * and {@link Promises} judges the run. Times are milliseconds from the start.
 *
 * @param oneWays each gateway's distance from Redis
 * @param steps in the order of their times
 */
record Scenario(List<Limit> limits, Instant start, List<Double> oneWays, List<Step> steps) {

  /** Something that happens to one gateway. */
  record Step(double at, int gateway, Event event) {}

  sealed interface Event {}

  /**
   * A request.
   *
   * @param delay from its permit to its fate
   * @param patience after which its caller hangs up, or NaN
   */
  record Arrival(Sender sender, Demand demand, Fate fate, double delay, double patience)
      implements Event {}

  record LinkChange(World.Link link) implements Event {}

  record Refresh(List<Limit> limits) implements Event {}

  enum Command implements Event {
    PAUSE,
    RESUME,
    RESET
  }
}
