package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.engine.Promises.Entry;
import dev.windowlimit.internal.engine.Run.Visit;
import dev.windowlimit.internal.engine.Scenario.LinkChange;
import dev.windowlimit.internal.engine.Scenario.Refresh;
import dev.windowlimit.internal.engine.Scenario.Step;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.model.Limit;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.Predicate;

/** What some runs must show, or the promises would be checked where nothing can break them. */
enum Sight {
  PREFETCHED_PERMITS_IN_A_CHANNEL_THAT_FILLS,
  A_WAIT_FOR_A_PACED_TURN,
  A_FULL_PER_WINDOW,
  A_FULL_PERIOD_AND_MORE_THAN_N_ACROSS_ITS_END,
  A_WAITER_SENT_AFTER_A_REFRESH,
  A_DEATH_WITH_A_SEND_UNDER_WAY,
  A_HANG_UP,
  A_REFUSAL_IN_AN_OUTAGE;

  boolean isIn(Run run) {
    return switch (this) {
      case PREFETCHED_PERMITS_IN_A_CHANNEL_THAT_FILLS ->
          run.sends.stream().filter(send -> send.decidedOnTheSpot).count() >= 20
              && refusedBy(run, Limit::isShared);
      case A_WAIT_FOR_A_PACED_TURN ->
          new Promises(run)
              .windows(Limit::pace).stream()
                  .flatMap(List::stream)
                  .anyMatch(entry -> entry.visit().outcomes.contains(Outcome.DELAYED));
      case A_FULL_PER_WINDOW -> refusedBy(run, limit -> !limit.isShared());
      case A_FULL_PERIOD_AND_MORE_THAN_N_ACROSS_ITS_END ->
          refusedBy(run, limit -> limit.zone() != null)
              && new Promises(run)
                  .windows(limit -> limit.zone() != null).stream().anyMatch(Sight::exceedsEveryN);
      case A_WAITER_SENT_AFTER_A_REFRESH ->
          anySend(
              run,
              event -> event instanceof Refresh,
              (send, at) -> send.request.arrival < at && send.request.decidedAt > at);
      case A_DEATH_WITH_A_SEND_UNDER_WAY ->
          anySend(
              run,
              new LinkChange(Link.DEAD)::equals,
              (send, at) -> send.request.decidedAt < at && send.request.sentAt > at);
      case A_HANG_UP -> anyEnded(run, Outcome.ABANDONED);
      case A_REFUSAL_IN_AN_OUTAGE -> anyEnded(run, Outcome.UNAVAILABLE);
    };
  }

  private static boolean anyEnded(Run run, Outcome outcome) {
    return run.visits.stream().anyMatch(visit -> visit.outcomes.contains(outcome));
  }

  private static boolean refusedBy(Run run, Predicate<Limit> which) {
    List<String> names = run.scenario.limits().stream().filter(which).map(Limit::name).toList();
    return run.world.requests.stream()
        .anyMatch(r -> r.refusal != null && r.refusal.limits().stream().anyMatch(names::contains));
  }

  private static boolean exceedsEveryN(List<Entry> window) {
    long total = window.stream().mapToLong(entry -> entry.charge().cost()).sum();
    return window.stream().allMatch(entry -> total > entry.charge().rate().limit());
  }

  /** Whether a send of a gateway stands so to the time of such an event on that gateway. */
  private static boolean anySend(
      Run run, Predicate<Scenario.Event> which, BiPredicate<Visit, Double> stands) {
    for (Step step : run.scenario.steps()) {
      if (which.test(step.event())
          && run.sends.stream()
              .filter(send -> send.gateway.equals(run.gateways.get(step.gateway())))
              .anyMatch(send -> stands.test(send, step.at()))) {
        return true;
      }
    }
    return false;
  }
}
