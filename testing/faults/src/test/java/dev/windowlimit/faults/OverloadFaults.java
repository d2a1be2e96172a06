package dev.windowlimit.faults;

import static dev.windowlimit.faults.Judge.slowest;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Callers ask for more than a gateway can hold or decide. */
final class OverloadFaults {
  static final List<Fault> ALL =
      List.of(
          Fault.alone(
              "phone-flood",
              "100 requests a second of 5,000 phones under three caps, beside another channel",
              withGateway(OverloadFaults::phoneFlood)),
          Fault.alone(
              "aliyun-flood",
              "The Aliyun recipe, with 100 requests a second of 1,000 numbers",
              withGateway(OverloadFaults::aliyunFlood)),
          Fault.once(
              "heavy-queue",
              "10,000 requests with bodies of 12 KB come to queue, beside another channel",
              withGateway(OverloadFaults::heavyQueue)));

  private static final int PER_SECOND = 100;
  private static final int WARM_UP_SECONDS = 8;
  private static final int SECONDS = 10;

  /** The routes' max-wait, and the most that one call may take. */
  private static final Duration LONGEST_ANSWER = Duration.ofMillis(2000 + 250);

  private static final Duration LONGEST_DELAY_OF_OTHERS = Duration.ofMillis(100);

  /** Removes what a trial has stored, which is millions of phones. */
  private static final String CLEAN_UP =
      "for _, key in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do redis.call('UNLINK', key) end";

  private OverloadFaults() {}

  private static void phoneFlood(Trial trial, Gateway gateway) {
    flood(
        trial,
        gateway,
        first ->
            Load.to(gateway.url(Route.PHONES))
                .body(n ->
                    ("{\"to\":[\"" + phones(first + n, 5000, "\",\"") + "\"]}")
                        .getBytes(US_ASCII)));
  }

  private static void aliyunFlood(Trial trial, Gateway gateway) {
    String start = gateway.url(Route.PHONES) + "?SignName=shop&PhoneNumbers=";
    flood(
        trial,
        gateway,
        first ->
            Load.to(
                IntStream.range(first, first + SECONDS * PER_SECOND)
                    .mapToObj(n -> start + phones(n, 1000, "%2C"))
                    .toList()));
  }

  /** The load is made for the number of its first request, so that no phone comes twice. */
  private static void flood(Trial trial, Gateway gateway, IntFunction<Load> from) {
    Load first = from.apply(0).rate(PER_SECOND, Duration.ofSeconds(WARM_UP_SECONDS));
    Load second = from.apply(SECONDS * PER_SECOND).rate(PER_SECOND, Duration.ofSeconds(SECONDS));
    Load othersInWarmUp = trial.start(others(trial, gateway));
    List<Call> cold = trial.start(first).await();
    othersInWarmUp.stop().await();

    long began = System.nanoTime();
    trial.start(others(trial, gateway));
    List<Call> warm = trial.start(second).await();
    trial.stop();

    List<Call> others =
        trial.calls(Route.CALLERS).stream().filter(call -> call.sentNanos() - began > 0).toList();
    long forwarded = warm.stream().filter(call -> call.status() == 200).count();
    trial.note("%s of the flood's 1,000 forwarded", forwarded);
    trial.note("slowest answer %s ms", slowest(warm).toMillis());
    trial.note("slowest while the gateway was cold %s ms", slowest(cold).toMillis());
    trial.note("on the other channel, half within %s ms", median(others).toMillis());
    trial.note("slowest there %s ms", slowest(others).toMillis());
    assertThat(Judge.tally(cold).keySet()).as(Judge.excerpts(trial.rig())).isSubsetOf(200, 429);
    assertThat(Judge.tally(warm).keySet()).as(Judge.excerpts(trial.rig())).isSubsetOf(200, 429);
    assertThat(Judge.tally(trial.calls(Route.CALLERS))).containsOnlyKeys(200);
    assertThat(forwarded).as("Forwarded").isGreaterThan(PER_SECOND);
    trial.checkLast(() -> {
      assertThat(slowest(warm)).as("The slowest answer").isLessThan(LONGEST_ANSWER);
      assertThat(slowest(others)).as("The other channel").isLessThan(LONGEST_DELAY_OF_OTHERS);
    });
  }

  private static void heavyQueue(Trial trial, Gateway gateway) {
    trial.allow(503);
    byte[] body = Bodies.padded(12 * 1024);
    trial.start(trial.load(Route.LONG_QUEUE, gateway).messages(_ -> 20_000)).await();
    Load flood = trial.load(Route.LONG_QUEUE, gateway).body(_ -> body).maxOpen(10_000);
    trial.start(flood.rate(500, Duration.ofSeconds(20)).timeout(Duration.ofMinutes(5)));
    Load others = trial.start(others(trial, gateway));
    trial.hold(25);
    others.stop().await();
    trial.note("heap %s MB with the budget full", gateway.heap() >> 20);
    gateway.process().terminate();
    flood.await();
    gateway.process().awaitExit();

    List<Call> calls = trial.calls(Route.LONG_QUEUE);
    trial.note("%s waited", calls.stream().filter(call -> call.status() == 503).count());
    assertThat(Judge.tally(calls)).containsOnlyKeys(200, 429, 503);
    assertThat(calls)
        .filteredOn(call -> call.status() == 429)
        .allMatch(call -> call.body().contains("max-queued-bytes"));
    assertThat(Judge.tally(trial.calls(Route.CALLERS))).containsOnlyKeys(200);
  }

  /** A gateway with the routes of {@code overload.yml}, and keys of its own. */
  private static Consumer<Trial> withGateway(BiConsumer<Trial, Gateway> script) {
    return trial -> {
      String prefix = "overload-" + UUID.randomUUID();
      Gateway gateway =
          trial
              .rig()
              .newGateway(
                  "-Dspring.config.additional-location=classpath:faults/overload.yml",
                  "-Dwindow-limit.key-prefix=" + prefix);
      try {
        script.accept(trial, gateway.warmUp());
      } finally {
        gateway.process().kill();
        trial.rig().redis().call("EVAL", CLEAN_UP, "0", prefix);
      }
    };
  }

  /** Requests of another channel, each of which needs a call to Redis. */
  private static Load others(Trial trial, Gateway gateway) {
    return trial
        .load(Route.CALLERS, gateway)
        .header("X-Caller", _ -> UUID.randomUUID().toString())
        .rate(20, Trial.PATIENCE);
  }

  private static String phones(int request, int count, String separator) {
    StringBuilder all = new StringBuilder();
    for (int i = 0; i < count; i++) {
      all.append(i == 0 ? "" : separator).append(13_800_000_000L + (long) request * count + i);
    }
    return all.toString();
  }

  private static Duration median(List<Call> calls) {
    return calls.stream().map(Call::took).sorted().toList().get(calls.size() / 2);
  }
}
