package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Callers send too much, and the gateway must answer them and carry on in its 256 MB. */
final class Bounds {
  static final List<Fault> ALL =
      List.of(
          Fault.full("short-queue", "Ten times a `max-queued` of 200", Bounds::shortQueue),
          Fault.full("queued-bytes", "200 bodies of 1.9 MB come to queue", Bounds::queuedBytes),
          Fault.full(
              "large-body",
              "Ten times `max-body-size`, with a length and in chunks",
              Bounds::large),
          Fault.quick("gzip-bomb", "300 KB of gzip that inflates to 300 MB", Bounds::inflating),
          Fault.quick("deep-json", "JSON nested 500,000 deep", Bounds::deep),
          Fault.full("endless-body", "Bodies that stall, or trickle without end", Bounds::endless),
          Fault.full(
              "million-recipients",
              "A million distinct recipients under a recipient cap, 10,000 to a request",
              Bounds::millionRecipients),
          Fault.once(
              "long-queue",
              "Ten times the default `max-queued`, then SIGTERM with 10,000 waiting",
              Bounds::longQueue),
          Fault.once(
              "million-callers",
              "A million requests, each with a new value of a `per` header",
              Bounds::millionCallers));

  private static final int MEGABYTE = 1 << 20;
  private static final AtomicLong RECIPIENTS = new AtomicLong();

  private Bounds() {}

  private static void shortQueue(Trial trial) {
    trial.fill(Route.SHORT_QUEUE);
    trial
        .start(trial.load(Route.SHORT_QUEUE, trial.rig().first()).burst(2000).maxOpen(230))
        .await();
    assertQueueWasFull(trial, Route.SHORT_QUEUE);
  }

  private static void queuedBytes(Trial trial) {
    byte[] body = Bodies.padded(1_900_000);
    Gateway gateway = trial.rig().first();
    trial.fill(Route.SHORT_QUEUE);
    trial
        .start(
            trial.load(Route.SHORT_QUEUE, gateway).rate(100, Duration.ofSeconds(2)).body(n -> body))
        .await();
    assertQueueWasFull(trial, Route.SHORT_QUEUE);
  }

  private static void assertQueueWasFull(Trial trial, Route route) {
    List<Call> refused = trial.calls(route).stream().filter(c -> c.status() == 429).toList();
    assertThat(refused)
        .as("Refusals among %s%s", Judge.tally(trial.calls(route)), Judge.excerpts(trial.rig()))
        .isNotEmpty()
        .allMatch(call -> call.body().contains("#temporary-reduced-capacity"));
    noteSlowest(trial, refused);
  }

  private static void large(Trial trial) {
    byte[] body = Bodies.padded(20 * MEGABYTE);
    byte[] chunk = new byte[MEGABYTE / 16];
    refused(
        trial,
        413,
        load ->
            load.streamedBody(
                number -> number % 2 == 0 ? Mono.just(body) : Flux.just(chunk).repeat(319)));
  }

  private static void inflating(Trial trial) {
    byte[] body = Bodies.inflating();
    refused(trial, 413, load -> load.header("Content-Encoding", n -> "gzip").body(n -> body));
  }

  private static void deep(Trial trial) {
    byte[] body = Bodies.nested(500_000);
    refused(trial, 400, load -> load.body(number -> body));
  }

  private static void endless(Trial trial) {
    byte[] space = {' '};
    Flux<byte[]> stalled = Flux.just(space).concatWith(Mono.never());
    Flux<byte[]> trickle =
        Flux.interval(Duration.ofMillis(200)).onBackpressureDrop().map(t -> space);
    refused(trial, 408, load -> load.streamedBody(number -> number % 2 == 0 ? stalled : trickle));
  }

  /** Ten such requests at once all get the status, while other callers are served. */
  private static void refused(Trial trial, int status, UnaryOperator<Load> shape) {
    trial.allow(status);
    Gateway gateway = trial.rig().first();
    trial.overload(Route.REFUSE, gateway);
    trial.start(shape.apply(trial.load(Route.PHONES, gateway).burst(10))).await();
    trial
        .calls(Route.PHONES)
        .forEach(call -> assertThat(call.status()).as("%s", call).isEqualTo(status));
    noteSlowest(trial, trial.calls(Route.PHONES));
    trial.await(Route.REFUSE, 100, call -> call.status() == 200, "other callers");
  }

  private static void millionRecipients(Trial trial) {
    Gateway gateway = trial.rig().first();
    Load load = trial.load(Route.PHONES, gateway).burst(100).maxOpen(1);
    trial.start(load.body(n -> Bodies.recipients(RECIPIENTS.getAndAdd(10_000), 10_000))).await();
    assertThat(Judge.tally(trial.calls(Route.PHONES)))
        .as(Judge.excerpts(trial.rig()))
        .containsOnlyKeys(200);
    noteSlowest(trial, trial.calls(Route.PHONES));
    long heap = gateway.heap() / MEGABYTE;
    trial.note("heap %s MB afterwards", heap);
    assertThat(heap).as("Megabytes of heap").isLessThan(64);
  }

  private static void longQueue(Trial trial) {
    trial.allow(503);
    // The default is a quarter of the heap, which would be full before max-queued is reached.
    Gateway gateway = trial.rig().newGateway("-Dwindow-limit.max-queued-bytes=192MB").warmUp();
    trial.start(trial.load(Route.LONG_QUEUE, gateway).messages(number -> 20_000)).await();
    Load flood = trial.load(Route.LONG_QUEUE, gateway).burst(100_000).maxOpen(10_050);
    trial.start(flood.timeout(Duration.ofMinutes(15)));
    while (gateway.process().isAlive() && trial.calls(Route.LONG_QUEUE).size() <= 90_000) {
      trial.hold(1);
    }
    trial.note("heap %s MB with the queue full", gateway.heap() / MEGABYTE);
    gateway.process().terminate();
    flood.await();
    gateway.process().awaitExit();
    assertThat(Judge.tally(trial.calls(Route.LONG_QUEUE)))
        .isEqualTo(Map.of(200, 1L, 429, 90_000L, 503, 10_000L));
  }

  private static void millionCallers(Trial trial) {
    Gateway gateway = trial.rig().first();
    trial.rig().providerOf(Route.CALLERS).record(false);
    long before = gateway.heap();
    Load load = trial.load(Route.CALLERS, gateway).header("X-Caller", number -> "caller-" + number);
    Map<Integer, Long> statuses = trial.count(load.burst(1_000_000).maxOpen(64));
    trial.rig().providerOf(Route.CALLERS).record(true);
    assertThat(statuses).as(Judge.excerpts(trial.rig())).isEqualTo(Map.of(200, 1_000_000L));
    long grown = gateway.heap() - before;
    trial.note("heap grew by %s MB", grown / MEGABYTE);
    assertThat(grown).as("Heap growth").isLessThan(32L * MEGABYTE);
  }

  private static void noteSlowest(Trial trial, List<Call> calls) {
    trial.note(
        "slowest such answer %s ms",
        calls.stream().mapToLong(call -> call.took().toMillis()).max().orElseThrow());
  }
}
