package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;

/** A gateway starts, stalls, dies or has the wrong time. */
final class GatewayFaults {
  static final List<Fault> ALL =
      List.of(
          Fault.quick(
              "cold-start", "A new gateway's first requests are a burst", GatewayFaults::coldStart),
          Fault.quick("sigterm", "SIGTERM with a backlog", GatewayFaults::terminated),
          Fault.full(
              "stall-0.3s", "SIGSTOP for 0.3 s inside a release", t -> stall(t, Route.QUEUE, 0.3)),
          Fault.quick(
              "stall-2.5s", "SIGSTOP for 2.5 s inside a release", t -> stall(t, Route.QUEUE, 2.5)),
          Fault.full(
              "stall-9.5s", "SIGSTOP for 9.5 s inside a release", t -> stall(t, Route.QUEUE, 9.5)),
          Fault.full(
              "kill", "`kill -9` inside a release, with a backlog", t -> killed(t, Route.QUEUE)),
          Fault.full(
              "stall-per", "SIGSTOP for 2.5 s, under a `per` limit", t -> stall(t, Route.OWN, 2.5)),
          Fault.full("kill-per", "`kill -9`, under a `per` limit", t -> killed(t, Route.OWN)),
          Fault.full(
              "kill-retry-after",
              "`kill -9` half a second into a campaign with 1 s replies",
              GatewayFaults::killedInCampaign),
          Fault.full("clocks", "Gateway clocks 5 s apart", GatewayFaults::clocksApart)
              .on(Setup.CLOCKS_APART));

  private GatewayFaults() {}

  private static void coldStart(Trial trial) {
    Gateway cold = trial.rig().newGateway();
    List<Load> bursts =
        List.of(
            trial.load(Route.QUEUE, cold).burst(250), trial.load(Route.REFUSE, cold).burst(150));
    bursts.forEach(trial::start);
    trial.await(Route.QUEUE, 1, call -> true, "a first answer");
    // The warm gateways take each window that the cold one's late writes could run into.
    trial.overloadBoth();
    trial.stop();
    assertThat(trial.calls(Route.QUEUE)).anyMatch(c -> cold.served(c) && c.status() == 200);
  }

  private static void terminated(Trial trial) {
    trial.allow(503);
    Gateway leaving = trial.rig().spare();
    Load backlog = trial.start(trial.load(Route.QUEUE, leaving).burst(280));
    trial.await(Route.QUEUE, 100, call -> true, "the first window");
    // Light traffic, so that the gateway holds permits that it took ahead.
    trial.start(trial.load(Route.REFUSE, leaving).rate(50, Duration.ofMillis(200))).await();
    long signalled = System.nanoTime();
    leaving.process().terminate();
    backlog.await();
    // Well under a lease, so that permits which were left to expire are noticed.
    trial.awaitWholeWindow(Route.REFUSE, Duration.ofSeconds(8));
    trial.awaitWholeWindow(Route.QUEUE, Duration.ofSeconds(3));
    trial.recovered(Duration.ofNanos(System.nanoTime() - signalled));
    leaving.process().awaitExit();
  }

  private static void stall(Trial trial, Route route, double seconds) {
    Gateway stalling = trial.rig().first();
    Gateway other = trial.rig().second();
    awaitRelease(trial, route, stalling);
    stalling.process().pause();
    try {
      int released = trial.arrivals(route).where(a -> a.messages() == 1).list().size();
      trial.note("stopped after %s of a release of 100", released);
      // The other gateway takes all the room that it is given, up to the end of the stall.
      trial.overload(route, other);
      trial.hold(seconds);
    } finally {
      stalling.process().resume();
    }
    trial.start(trial.load(route, stalling).rate(20, Trial.PATIENCE));
    trial.recover(route, stalling);
  }

  private static void killed(Trial trial, Route route) {
    trial.allow(Call.NO_ANSWER);
    Gateway dying = trial.rig().spare();
    awaitRelease(trial, route, dying);
    dying.process().kill();
    long killed = System.nanoTime();
    trial.overload(route);
    trial.hold(2);
    trial.stop();
    trial.awaitWholeWindow(route, Trial.PATIENCE);
    trial.recovered(Duration.ofNanos(System.nanoTime() - killed));
  }

  private static void killedInCampaign(Trial trial) {
    Route route = Route.CAMPAIGN;
    trial.allow(Call.NO_ANSWER);
    trial.replyAfter(route, Duration.ofSeconds(1));
    Gateway dying = trial.rig().spare();
    Gateway other = trial.rig().first();
    // A few batches, so that even a busy machine has the whole limit in flight by the kill.
    trial.start(trial.load(route, dying).burst(10).messages(any -> route.limit() / 10));
    Waiting.until(() -> trial.arrivals(route).messages() > 0, Trial.PATIENCE, () -> "the campaign");
    trial.hold(0.5);
    dying.process().kill();
    long killed = System.nanoTime();
    trial.hold(1.5);
    trial.start(trial.load(route, other).rate(10, Trial.PATIENCE));
    trial.await(route, 1, call -> other.served(call) && call.status() == 200, "room");
    trial.stop();

    List<Call> calls = trial.calls(route).stream().filter(other::served).toList();
    long open =
        calls.stream()
            .filter(c -> c.status() == 200)
            .mapToLong(Call::sentNanos)
            .min()
            .orElseThrow();
    trial.recovered(Duration.ofNanos(open - killed));
    long worstMillis =
        calls.stream()
            .filter(call -> call.status() == 429)
            .mapToLong(call -> {
              long realMillis = Duration.ofNanos(open - call.endedNanos()).toMillis();
              return Math.abs(1000L * call.headers().getInt("Retry-After", 0) - realMillis);
            })
            .max()
            .orElseThrow(() -> new AssertionError("The dead gateway's permits held nobody up"));
    trial.note("`Retry-After` off by at most %s ms", worstMillis);
    trial.checkLast(() ->
        assertThat(worstMillis).as("The error of Retry-After, in ms").isLessThanOrEqualTo(2000));
  }

  /** Queues a backlog behind a full window, and returns as the first of it reaches the provider. */
  private static void awaitRelease(Trial trial, Route route, Gateway gateway) {
    CompletableFuture<Void> released = new CompletableFuture<>();
    trial.fill(route);
    trial
        .rig()
        .providerOf(route)
        .answer(
            route.path(),
            arrival -> {
              released.complete(null);
              return Mono.just(Provider.ACCEPTED);
            });
    trial.start(trial.load(route, gateway).burst(150));
    released.orTimeout(Trial.PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
  }

  private static void clocksApart(Trial trial) {
    long before = System.currentTimeMillis();
    long ahead = Long.parseLong(trial.rig().second().control("clock"));
    assertThat(ahead - before).as("How far the clock is ahead").isGreaterThanOrEqualTo(5000);
    Controls.steady(trial);
  }
}
