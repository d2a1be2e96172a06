package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Arrival;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.TcpProxy;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The way from the caller to the provider is slow or broken. */
final class ProviderFaults {
  static final List<Fault> ALL =
      List.of(
          Fault.quick(
              "slow-connections",
              "New connections to the provider hold their bytes for 300 ms",
              trial -> slowConnections(trial, Route.PROXIED, "http HTTP/1.1")),
          Fault.full(
              "provider-tls",
              "The same, over TLS",
              trial -> slowConnections(trial, Route.TLS, "https HTTP/1.1")),
          Fault.full(
                  "provider-http2",
                  "The same, over HTTP/2",
                  trial -> slowConnections(trial, Route.TLS, "https HTTP/2.0"))
              .on(Setup.HTTP2),
          Fault.full(
              "load-balanced",
              "An `lb://` route; one of its two instances has slow new connections",
              trial -> slowConnections(trial, Route.BALANCED, "http HTTP/1.1")),
          Fault.full(
              "slow-connections-per",
              "Slow new connections, under a `per` limit",
              trial -> slowConnections(trial, Route.OWN_PROXIED, "http HTTP/1.1")),
          Fault.quick(
              "uneven-window",
              "The way to the provider takes 20 to 70 ms; only the window is judged",
              ProviderFaults::unevenWay),
          Fault.quick(
              "slow-uploads",
              "Uploads begun over 1.5 s all end at one moment",
              ProviderFaults::slowUploads),
          Fault.full(
              "provider-hangs",
              "The provider answers nothing until the route's time-out",
              ProviderFaults::hangs),
          Fault.full(
              "slowdown",
              "At 60% load, replies take 1.5 s for 3 s, and the route's time-out is 1 s",
              ProviderFaults::timeOuts),
          Fault.full(
              "slowdown-hang-ups",
              "The same, but it is the callers that give up after 1 s",
              ProviderFaults::hangUps),
          Fault.quick(
              "provider-refuses", "The provider refuses connections", ProviderFaults::refuses));

  private ProviderFaults() {}

  /** The first window goes out late on new connections, and the second at once on the same ones. */
  private static void slowConnections(Trial trial, Route route, String protocol) {
    TcpProxy proxy =
        trial.rig().proxyOf(route).orElseThrow().delayNewConnections(Duration.ofMillis(300));
    proxy.cut();
    trial.hold(0.3);
    trial.start(trial.load(route).burst(200));
    trial.overload(route);
    trial.await(route, 200, call -> call.status() == 200, "two windows");
    trial.stop();
    proxy.delayNewConnections(Duration.ZERO);
    assertThat(trial.arrivals(route).list()).extracting(Arrival::protocol).containsOnly(protocol);
  }

  private static void unevenWay(Trial trial) {
    trial.start(trial.load(Route.UNEVEN).rate(400, Trial.PATIENCE));
    trial.await(
        Route.UNEVEN, 5 * Route.UNEVEN.limit(), call -> call.status() == 200, "five windows");
  }

  private static void slowUploads(Trial trial) {
    Duration span = Duration.ofMillis(1500);
    byte[] half = "half a body".getBytes(StandardCharsets.UTF_8);
    trial.start(
        trial
            .load(Route.QUEUE)
            .rate(100, span)
            .streamedBody(number ->
                Flux.concat(
                    Mono.just(half),
                    Mono.just(half).delayElement(span.minusMillis(number * 10L)))));
    trial.hold(1.5);
    trial.overload(Route.QUEUE);
    trial.await(Route.QUEUE, 150, call -> call.status() == 200, "the uploads");
  }

  private static void hangs(Trial trial) {
    // A time-out that closes a pooled connection can fail the next request on it.
    trial.allow(500, 504);
    Provider provider = trial.rig().providerOf(Route.IMPATIENT);
    trial.overload(Route.IMPATIENT);
    trial.await(Route.IMPATIENT, 100, call -> call.status() == 200, "a first window");
    provider.answer(Route.IMPATIENT.path(), arrival -> Mono.never());
    trial.awaitStatus(Route.IMPATIENT, 504);
    provider.answer(Route.IMPATIENT.path(), arrival -> Mono.just(Provider.ACCEPTED));
    trial.recover(Route.IMPATIENT);
  }

  private static void timeOuts(Trial trial) {
    // A time-out that closes a pooled connection can fail the next request on it.
    trial.allow(500, 504);
    slowDown(trial, Route.TIMES_OUT, trial.load(Route.TIMES_OUT));
    assertThat(Judge.tally(trial.calls(Route.TIMES_OUT))).containsKey(504);
  }

  private static void hangUps(Trial trial) {
    trial.allowHangUps();
    slowDown(trial, Route.HUNG_UP, trial.load(Route.HUNG_UP).timeout(Duration.ofSeconds(1)));
    assertThat(trial.calls(Route.HUNG_UP).stream().anyMatch(Judge::hungUp))
        .as("Some hung up")
        .isTrue();
  }

  private static void slowDown(Trial trial, Route route, Load load) {
    trial.start(load.rate(0.6 * route.limit(), Trial.PATIENCE));
    trial.hold(3);
    trial.replyAfter(route, Duration.ofMillis(1500));
    trial.hold(3);
    trial.replyAfter(route, Duration.ZERO);
    long ended = System.nanoTime();
    trial.hold(6);
    trial.stop();

    List<Call> calls = trial.calls(route);
    long lastRefusal =
        calls.stream()
            .filter(call -> call.status() == 429)
            .mapToLong(call -> call.sentNanos() - ended)
            .reduce(0, Math::max);
    trial.recovered(Duration.ofNanos(lastRefusal));
    long due = ended + Duration.ofMillis(2500).toNanos();
    List<Call> later = calls.stream().filter(call -> call.sentNanos() - due >= 0).toList();
    trial.checkLast(() ->
        assertThat(Judge.tally(later))
            .as("Answers from 2.5 s after the slowdown")
            .containsKey(200)
            .doesNotContainKey(429));
  }

  private static void refuses(Trial trial) {
    trial.allow(500);
    TcpProxy proxy = trial.rig().proxyOf(Route.PROXIED).orElseThrow();
    trial.overload(Route.PROXIED);
    trial.hold(0.3);
    proxy.refuse();
    proxy.cut();
    trial.await(Route.PROXIED, 100, call -> call.status() == 500, "refused connections");
    proxy.accept();
    trial.recover(Route.PROXIED);
  }
}
