package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Arrival;
import dev.windowlimit.testing.Provider;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import reactor.core.publisher.Mono;

/** Other parts of the gateway repeat, cancel or replace what the filter does. */
final class FilterFaults {
  static final List<Fault> ALL =
      List.of(
          Fault.quick(
              "retry",
              "`Retry` before the filter on one route and after it on another; half of all first"
                  + " attempts fail",
              FilterFaults::retry),
          Fault.full(
              "circuit-breaker",
              "`CircuitBreaker` before and after the filter; its time limit cancels waiting and"
                  + " forwarded requests",
              FilterFaults::circuitBreaker),
          Fault.full(
              "refresh", "Routes and settings refreshed with a backlog", FilterFaults::refresh));

  private FilterFaults() {}

  private static void retry(Trial trial) {
    List<Route> routes = List.of(Route.RETRY_BEFORE, Route.RETRY_AFTER);
    for (Route route : routes) {
      Set<Long> seen = new HashSet<>();
      trial
          .rig()
          .providerOf(route)
          .answer(
              route.path(),
              arrival -> {
                boolean fails =
                    arrival.messages() == 1 && seen.add(arrival.call()) && seen.size() % 2 == 0;
                return Mono.just(fails ? new Provider.Reply(500, "{}") : Provider.ACCEPTED);
              });
      trial.start(trial.load(route).rate(100, Duration.ofSeconds(2)));
    }
    for (Route route : routes) {
      trial.await(route, 200, call -> true, "all answers");
      List<Long> attempts = trial.arrivals(route).list().stream().map(Arrival::call).toList();
      assertThat(attempts)
          .as("Attempts on %s", route)
          .hasSizeGreaterThan(Set.copyOf(attempts).size());
    }
  }

  private static void circuitBreaker(Trial trial) {
    // A cancel that closes a pooled connection can fail the next request on it.
    trial.allow(500, 503, 504);
    List<Route> routes = List.of(Route.BREAKER_BEFORE, Route.BREAKER_AFTER);
    for (Route route : routes) {
      trial
          .rig()
          .providerOf(route)
          .answer(
              route.path(),
              arrival ->
                  arrival.messages() == 1 && arrival.call() % 11 == 0
                      ? Mono.never()
                      : Mono.just(Provider.ACCEPTED));
      trial.start(trial.load(route).burst(110));
      trial.start(trial.load(route).rate(80, Duration.ofSeconds(3)));
    }
    trial.hold(3);
    routes.forEach(route -> trial.awaitStatus(route, 504));
  }

  private static void refresh(Trial trial) {
    trial.fill(Route.SHORT_QUEUE);
    trial.start(trial.load(Route.SHORT_QUEUE).burst(100));
    // One of these has a named channel, and one a limit of its own.
    trial.overload(Route.REFUSE);
    trial.overload(Route.PROXIED);
    trial.hold(0.5);
    trial.rig().first().control("refresh");
    trial.rig().second().control("refresh");
    trial.hold(1.2);
    trial.stop();
    assertThat(Judge.tally(trial.calls(Route.SHORT_QUEUE))).isEqualTo(Map.of(200, 100L));
  }
}
