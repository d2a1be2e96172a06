package dev.windowlimit.faults;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Arrival;
import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Provider;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;

/** What must hold after every fault. */
record Judge(Rig rig, Result result) {
  static final String LEAK = "LEAK:";

  private static final int EXCERPT = 3000;

  /** No window at the provider held more than n. */
  void window(Route route, Arrivals arrivals) {
    if (!route.hasOneWindow()) {
      return;
    }
    long worst = arrivals.worstWindow(route.window());
    result.windows.add(new Result.Window(worst, route.limit()));
    result.uncertainties.add(arrivals.uncertainty(0.99));
    assertThat(worst)
        .as("The worst window on %s%s", route.path(), excerpts(rig))
        .isLessThanOrEqualTo(route.limit());
  }

  /**
   * Every request got an answer that the fault allows, unless its gateway was killed or its caller
   * hung up.
   */
  void answers(List<Call> calls, Set<Integer> allowed, boolean callersHangUp) {
    tally(calls).forEach((status, count) -> result.statuses.merge(status, count, Long::sum));
    for (Call call : calls) {
      if (callersHangUp && hungUp(call)) {
        continue;
      }
      if (!allowed.contains(call.status())) {
        throw new AssertionError("Unexpected " + call + " among " + tally(calls) + excerpts(rig));
      }
      if (call.status() == Call.NO_ANSWER) {
        assertThat(rig.gateways())
            .as("No answer from a living gateway: %s", call)
            .anyMatch(gateway -> gateway.served(call) && !gateway.process().isAlive());
      }
      if (call.status() == 429 && !call.url().endsWith(Route.STOCK.path())) {
        assertThat(isProblem(call)).as("A problem body in %s", call).isTrue();
      }
      if (isProblem(call) && (call.status() == 429 || call.status() == 503)) {
        assertThat(call.headers().getInt("Retry-After")).as("Retry-After in %s", call).isPositive();
      }
    }
  }

  /** What was refused did not reach the provider, and what was accepted reached it once. */
  void forwards(Route route, List<Call> calls, Arrivals arrivals) {
    Map<Long, Long> attempts =
        arrivals.list().stream().collect(groupingBy(Arrival::call, counting()));
    for (Call call : calls) {
      if (!call.url().endsWith(route.path())) {
        continue;
      }
      long reached = attempts.getOrDefault(call.id(), 0L);
      if (call.status() == 200) {
        assertThat(reached).as("Arrivals of %s", call).isPositive();
        assertThat(call.headers().get(Provider.CALL)).as("Whose answer").isEqualTo("" + call.id());
      }
      if (!route.retries()) {
        assertThat(reached).as("Arrivals of %s", call).isLessThanOrEqualTo(isProblem(call) ? 0 : 1);
      }
    }
  }

  /** No buffer leaked and no event loop blocked. Only a failing provider is logged as an error. */
  void logs(Set<Integer> allowed) {
    for (Gateway gateway : rig.gateways()) {
      if (gateway.process().isAlive()) {
        gateway.heap();
      }
      String log = gateway.log();
      assertAbsent(LEAK, log);
      assertAbsent(FaultGateway.BLOCKED, log);
      assertAbsent("OutOf", log);
      if (!allowed.contains(500)) {
        assertAbsent(" ERROR ", log);
      }
    }
  }

  static boolean hungUp(Call call) {
    return call.status() == Call.NO_ANSWER
        && call.body().startsWith(TimeoutException.class.getName());
  }

  static Duration slowest(Collection<Call> calls) {
    return calls.stream().map(Call::took).max(Duration::compareTo).orElseThrow();
  }

  static Map<Integer, Long> tally(Collection<Call> calls) {
    return calls.stream().collect(groupingBy(Call::status, TreeMap::new, counting()));
  }

  /** The start of what each gateway logged in this trial, for a failure's message. */
  static String excerpts(Rig rig) {
    return rig.gateways().stream()
        .map(gateway -> "\n--- gateway " + gateway.process().pid() + "\n" + from(gateway.log(), 0))
        .collect(joining());
  }

  private static void assertAbsent(String mark, String log) {
    if (log.contains(mark)) {
      throw new AssertionError("A gateway logged " + from(log, log.indexOf(mark)));
    }
  }

  private static String from(String log, int start) {
    return log.substring(start, Math.min(log.length(), start + EXCERPT));
  }

  private static boolean isProblem(Call call) {
    return call.headers().get("Content-Type", "").startsWith("application/problem+json");
  }
}
