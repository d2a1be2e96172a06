package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Arrival;
import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.TcpProxy;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** One run of a fault: what its script can do. The {@link Judge} then checks the record. */
final class Trial {
  /** How long anything may take that has no promised time. */
  static final Duration PATIENCE = Duration.ofSeconds(60);

  /** Demand, as a multiple of the limit. */
  private static final double OVERLOAD = 1.4;

  /** A living gateway renews its lease, so a permit that it has lost is never back by then. */
  private static final Duration PERMITS_BACK = Duration.ofSeconds(20);

  /** More than any backlog here. It keeps a machine that is too busy from being buried. */
  private static final int MAX_OPEN = 400;

  /** The limit is promised for requests that reach the provider this soon after their write. */
  private static final Duration LONGEST_WAY = Duration.ofMillis(250);

  private static final int ATTEMPTS = 3;

  private final Rig rig;
  private final Result result;
  private final Queue<Call> calls = new ConcurrentLinkedQueue<>();
  private final List<Load> loads = new ArrayList<>();
  private final Set<Route> routes = EnumSet.noneOf(Route.class);
  private final Map<Route, Arrivals> arrivals = new EnumMap<>(Route.class);
  private final Set<Integer> statuses = new HashSet<>(Set.of(200, 429));
  private final List<Runnable> lastChecks = new ArrayList<>();
  private boolean callersHangUp;

  private Trial(Rig rig, Result result) {
    this.rig = rig;
    this.result = result;
  }

  /** Runs the fault once and adds to the result. A broken promise is an {@link AssertionError}. */
  static void run(Fault fault, Rig rig, Result result) {
    result.runs++;
    for (int attempt = 1; ; attempt++) {
      Trial trial = new Trial(rig, result);
      List<Call> answered = trial.play(fault);
      Optional<Duration> delay = trial.excessiveProxyDelay();
      if (delay.isEmpty()) {
        trial.judge(answered);
        return;
      }
      trial.note("repeated after the proxy held a request for %s ms", delay.get().toMillis());
      assertThat(attempt)
          .as("A window held too much in each attempt, but the proxy was too slow to tell why")
          .isLessThan(ATTEMPTS);
    }
  }

  private List<Call> play(Fault fault) {
    rig.dropSpares();
    rig.gateways().forEach(Gateway::takeLog);
    try {
      fault.script().accept(this);
    } finally {
      loads.forEach(Load::stop);
    }
    stop();
    // The probes are no part of what callers got, but their arrivals are judged with the rest.
    List<Call> answered = List.copyOf(calls);
    routes.stream()
        .filter(Route::hasOneWindow)
        .forEach(route -> awaitWholeWindow(route, PERMITS_BACK));
    return answered;
  }

  /**
   * A proxy that loses the processor really does bunch requests. If it kept one for longer than the
   * limit allows for, an overfull window behind it says nothing about the gateways.
   */
  private Optional<Duration> excessiveProxyDelay() {
    return routes.stream()
        .filter(Route::hasOneWindow)
        .filter(route -> arrivals(route).worstWindow(route.window()) > route.limit())
        .flatMap(route -> rig.proxyOf(route).stream())
        .map(TcpProxy::takeLongestDelay)
        .filter(delay -> delay.compareTo(LONGEST_WAY) > 0)
        .findFirst();
  }

  private void judge(List<Call> answered) {
    Judge judge = new Judge(rig, result);
    routes.forEach(route -> judge.window(route, arrivals(route)));
    judge.answers(answered, statuses, callersHangUp);
    routes.forEach(route -> judge.forwards(route, answered, arrivals(route)));
    judge.logs(statuses);
    lastChecks.forEach(Runnable::run);
  }

  Rig rig() {
    return rig;
  }

  /** Lets callers get these statuses too, beside 200 and 429. */
  void allow(Integer... more) {
    statuses.addAll(List.of(more));
  }

  /** Lets calls end by their own {@link Load#timeout}. */
  void allowHangUps() {
    callersHangUp = true;
  }

  /** Checks something after the {@link Judge} has, so that a miss does not hide a broken limit. */
  void checkLast(Runnable check) {
    lastChecks.add(check);
  }

  /** Sets how long the route's provider takes to answer, for this trial and later ones. */
  void replyAfter(Route route, Duration delay) {
    Mono<Provider.Reply> reply = Mono.just(Provider.ACCEPTED);
    rig.providerOf(route)
        .answer(route.path(), arrival -> delay.isZero() ? reply : reply.delayElement(delay));
  }

  /** Makes a load for the gateways named, or for the rig's two. {@link #start} sends it. */
  Load load(Route route, Gateway... gateways) {
    if (routes.add(route)) {
      rig.awaitIdle(route);
      rig.proxyOf(route).ifPresent(TcpProxy::takeLongestDelay);
    }
    Stream<Gateway> targets =
        gateways.length > 0 ? Stream.of(gateways) : Stream.of(rig.first(), rig.second());
    return Load.to(targets.map(gateway -> gateway.url(route)).toList())
        .onEnd(calls::add)
        .maxOpen(MAX_OPEN);
  }

  Load start(Load load) {
    loads.add(load);
    return load.start();
  }

  /** Starts a load, and returns its own calls, to which each is added as it ends. */
  Collection<Call> watch(Load load) {
    Queue<Call> own = new ConcurrentLinkedQueue<>();
    start(
        load.onEnd(call -> {
          own.add(call);
          calls.add(call);
        }));
    return own;
  }

  /** Sends a load to its end, and returns its own calls. */
  List<Call> run(Load load) {
    Collection<Call> own = watch(load);
    load.await();
    return List.copyOf(own);
  }

  /** Runs a load that is too large to keep, and only counts its statuses. */
  Map<Integer, Long> count(Load load) {
    Map<Integer, Long> counts = new ConcurrentHashMap<>();
    start(load.onEnd(call -> counts.merge(call.status(), 1L, Long::sum))).await();
    counts.forEach((status, count) -> result.statuses.merge(status, count, Long::sum));
    return counts;
  }

  /** Offers more than the limit until {@link #stop} or the end of the script. */
  void overload(Route route, Gateway... gateways) {
    start(load(route, gateways).rate(OVERLOAD * route.limit(), PATIENCE.multipliedBy(3)));
  }

  /** Overloads a route that queues and one that refuses, and returns when both are full. */
  void overloadBoth(Gateway... gateways) {
    overload(Route.QUEUE, gateways);
    overload(Route.REFUSE, gateways);
    hold(1.2);
  }

  /** Uses up a whole window with one request, so that it all comes free at one moment. */
  void fill(Route route) {
    load(route);
    awaitWholeWindow(route, PATIENCE);
  }

  /** Lets things run on. */
  void hold(double seconds) {
    Waiting.sleep(Duration.ofMillis((long) (seconds * 1000)));
  }

  /** Ends all load and waits for its answers. */
  void stop() {
    loads.forEach(Load::stop);
    loads.forEach(Load::await);
  }

  List<Call> calls(Route route) {
    return calls.stream().filter(call -> call.url().endsWith(route.path())).toList();
  }

  /** Waits until this many of the route's calls have ended in a certain way. */
  void await(Route route, int count, Predicate<Call> outcome, String what) {
    Waiting.until(
        () -> calls(route).stream().filter(outcome).count() >= count,
        PATIENCE,
        () -> what + " on " + route.path() + ", but got " + Judge.tally(calls(route)) + logs());
  }

  /** Waits until both gateways have given the status on the route. */
  void awaitStatus(Route route, int status) {
    awaitOnBoth(route, call -> call.status() == status, "" + status);
  }

  /** Waits until a call on the route has ended in a certain way on both gateways. */
  void awaitOnBoth(Route route, Predicate<Call> outcome, String what) {
    for (Gateway gateway : List.of(rig.first(), rig.second())) {
      await(route, 1, outcome.and(gateway::served), what);
    }
  }

  /**
   * Call this as the fault ends. It measures the time until each gateway has forwarded a request
   * that came after it, then keeps the load on for more than a window.
   */
  void recover(Route route, Gateway... gateways) {
    long ended = System.nanoTime();
    long slowest = 0;
    for (Gateway gateway : gateways.length > 0 ? List.of(gateways) : rig.gateways().subList(0, 2)) {
      Predicate<Call> forwarded =
          call -> gateway.served(call) && call.status() == 200 && call.sentNanos() - ended > 0;
      await(route, 1, forwarded, "recovery");
      long first =
          calls(route).stream().filter(forwarded).mapToLong(Call::endedNanos).min().orElseThrow();
      slowest = Math.max(slowest, first - ended);
    }
    recovered(Duration.ofNanos(slowest));
    hold(1.3);
  }

  void recovered(Duration after) {
    result.recoveries.add(after);
  }

  /** Adds a figure to the row. The format has one {@code %s}. */
  void note(String format, long figure) {
    result.figures.computeIfAbsent(format, any -> new ArrayList<>()).add(figure);
  }

  /** Ends the load, and notes the share of the limit that it used. */
  void noteShareUsed(Route route) {
    stop();
    double share = arrivals(route).shareUsed(route.limit(), route.window());
    note("%s%% of the limit used", Math.round(share * 100));
  }

  /** All that has reached the route's provider in this trial. */
  Arrivals arrivals(Route route) {
    List<Arrival> all =
        new ArrayList<>(arrivals.getOrDefault(route, new Arrivals(List.of())).list());
    all.addAll(rig.takeArrivals(route).list());
    arrivals.put(route, new Arrivals(all));
    return arrivals.get(route);
  }

  /** Waits until a batch of n passes, which it does only if no permit is held anywhere. */
  void awaitWholeWindow(Route route, Duration limit) {
    long deadline = System.nanoTime() + limit.toNanos();
    while (true) {
      boolean last = System.nanoTime() - deadline > 0;
      Call probe = Load.to(rig.first().url(route)).messages(any -> route.limit()).run().get(0);
      if (probe.status() == 200 || last) {
        assertThat(probe.status())
            .as("A batch of n on %s after %s: %s%s", route.path(), limit, probe.body(), logs())
            .isEqualTo(200);
        return;
      }
      hold(0.05);
    }
  }

  private String logs() {
    return Judge.excerpts(rig);
  }
}
