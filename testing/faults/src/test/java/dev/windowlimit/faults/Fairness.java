package dev.windowlimit.faults;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.windowlimit.testing.Arrival;
import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Callers compete for one provider, on the routes of {@code fairness.yml}. */
final class Fairness {
  static final List<Fault> ALL =
      List.of(
          row(
              "weights",
              "Floods of weight 3 on one gateway and weight 1 on both, beside a modest caller",
              trial -> weights(trial, new Gateway[] {trial.rig().first()}, new Gateway[0])),
          row(
              "weights-swapped",
              "The same, with weight 3 on both gateways and weight 1 on one",
              trial -> weights(trial, new Gateway[0], new Gateway[] {trial.rig().first()})),
          row(
              "batches",
              "150 single messages a second, and batches of 10 to 50",
              Fairness::batches),
          row(
              "max-concurrent",
              "`max-concurrent: 10`, replies of 100 ms, and a backlog on both gateways",
              Fairness::slots),
          row(
              "flooded-queue",
              "A caller that its own window holds back fills the queue",
              Fairness::floodedQueue),
          row(
              "flooded-bytes",
              "One route fills `max-queued-bytes` with waiting bodies of 100 KB",
              Fairness::floodedBytes),
          row(
              "flooded-uploads",
              "One route fills `max-queued-bytes` with uploads that stall after 1 MB",
              Fairness::floodedUploads),
          row(
              "flooded-parser",
              "One route keeps ten forms of 30,000 parts waiting for each gateway's parser",
              Fairness::floodedParser));

  private static final int FROM_SECOND = 2;
  private static final int TO_SECOND = 12;

  /** What a flood may add to the answers of those that it must not hurt. */
  private static final Duration PROMPT = Duration.ofMillis(100);

  /** Requests that come this close together are in a race: news of each has to cross Redis. */
  private static final Duration RACE = Duration.ofMillis(20);

  private static final Duration BESIDE_FLOOD = Duration.ofSeconds(6);

  /** A flood's callers hang up after this, or its backlog would take a minute to clear. */
  private static final Duration FLOOD_PATIENCE = Duration.ofSeconds(5);

  private static final byte[] LARGE = Bodies.padded(100_000);

  private Fairness() {}

  private static Fault row(String name, String description, Consumer<Trial> script) {
    return Fault.alone(name, description, script).on(Setup.FAIRNESS);
  }

  private static void weights(Trial trial, Gateway[] ofHeavy, Gateway[] ofLight) {
    Collection<Call> heavy = caller(trial, "heavy", 300, ofHeavy);
    Collection<Call> light = caller(trial, "light", 300, ofLight);
    Collection<Call> modest = caller(trial, "modest", 10);
    Arrivals measured = Shares.measure(trial, Route.WEIGHTED, FROM_SECOND, TO_SECOND, 95);

    double ratio = (double) from(heavy, measured).messages() / from(light, measured).messages();
    trial.note("%s messages of weight 3 for 100 of weight 1", Math.round(100 * ratio));
    trial.checkLast(() -> assertThat(ratio).as("The ratio").isCloseTo(3, within(0.3)));
    served(trial, "the modest caller", modest, Route.WEIGHTED.window().plus(PROMPT));
  }

  private static Collection<Call> caller(
      Trial trial, String name, int perSecond, Gateway... gateways) {
    Load load = trial.load(Route.WEIGHTED, gateways).header("X-System", _ -> name);
    // Room for the whole queue, or the callers would hold the demand back.
    return trial.watch(load.rate(perSecond, Trial.PATIENCE).maxOpen(3 * perSecond));
  }

  private static void batches(Trial trial) {
    Load ofSingles = trial.load(Route.QUEUE).rate(150, Trial.PATIENCE).maxOpen(600);
    // Enough for a refusal rate to mean something, and out of step with the window.
    Load ofBatches = trial.load(Route.QUEUE).rate(3.3, Trial.PATIENCE);
    Collection<Call> singles = trial.watch(ofSingles);
    Collection<Call> batches = trial.watch(ofBatches.messages(number -> 10 + 10 * (number % 5)));
    long full = System.nanoTime() + Duration.ofSeconds(FROM_SECOND).toNanos();
    Shares.measure(trial, Route.QUEUE, FROM_SECOND, TO_SECOND, 90);

    double singlesRefused = percentRefused(sentAfter(full, singles));
    double batchesRefused = percentRefused(sentAfter(full, batches));
    trial.note("refused %s%% of singles", Math.round(singlesRefused));
    trial.note("refused %s%% of batches", Math.round(batchesRefused));
    trial.checkLast(() ->
        assertThat(batchesRefused)
            .as("The percentage of batches refused")
            .isCloseTo(singlesRefused, within(20.0)));
  }

  private static void slots(Trial trial) {
    trial.replyAfter(Route.SLOTS, Duration.ofMillis(100));
    Provider provider = trial.rig().providerOf(Route.SLOTS);
    trial.start(on(trial, Route.SLOTS, "flood").rate(150, Trial.PATIENCE));
    trial.hold(FROM_SECOND);
    long start = System.nanoTime();
    Collection<Call> high = trial.watch(trial.load(Route.SLOTS).rate(3.3, Trial.PATIENCE));
    trial.hold(TO_SECOND - FROM_SECOND);
    long end = System.nanoTime();
    trial.stop();

    Arrivals arrivals = trial.arrivals(Route.SLOTS);
    int mostOpen = provider.takeMostOpen(Route.SLOTS.path());
    double perSecond = arrivals.between(start, end).messages() * 1e9 / (end - start);
    long overtakers = overtakers(high, arrivals);
    trial.note("at most %s open", mostOpen);
    trial.note("%s a second", (long) perSecond);
    trial.note("`high` overtaken %s times", overtakers);
    trial.checkLast(() -> {
      assertThat(mostOpen).as("The most open at the provider").isEqualTo(10);
      assertThat(perSecond).as("Requests a second").isGreaterThanOrEqualTo(85);
      assertThat(overtakers).as("Slots given to others while high waited").isZero();
    });
    // One reply until a slot is free, and then its own.
    served(trial, "`high`", high, Duration.ofMillis(200).plus(PROMPT));
  }

  /** Counts what reached the provider while one of these calls was plainly waiting. */
  private static long overtakers(Collection<Call> calls, Arrivals arrivals) {
    Map<Long, Long> sent = calls.stream().collect(toMap(Call::id, Call::sentNanos));
    long count = 0;
    for (Arrival own : from(calls, arrivals).list()) {
      long known = sent.get(own.call()) + RACE.toNanos();
      count += arrivals.between(known, own.earliestNanos() - RACE.toNanos()).messages();
    }
    return count;
  }

  private static void floodedQueue(Trial trial) {
    besideFlood(
        trial,
        Route.PARKED,
        on(trial, Route.PARKED, "flood").rate(800, Trial.PATIENCE).timeout(FLOOD_PATIENCE),
        call -> call.body().contains("queue is full"),
        // Twice what its own window takes, so that it needs places in the queue.
        on(trial, Route.PARKED, "other").bursts(100, Duration.ofSeconds(3), BESIDE_FLOOD));
  }

  private static void floodedBytes(Trial trial) {
    budgetFlood(
        trial, on(trial, Route.CROWDED, "flood").body(_ -> LARGE).rate(400, Trial.PATIENCE));
  }

  private static void floodedUploads(Trial trial) {
    Flux<byte[]> stalled = Flux.just(new byte[1 << 20]).concatWith(Mono.never());
    budgetFlood(
        trial,
        on(trial, Route.CROWDED, "flood").streamedBody(_ -> stalled).rate(40, Trial.PATIENCE));
  }

  private static void budgetFlood(Trial trial, Load flood) {
    besideFlood(
        trial,
        Route.CROWDED,
        flood.timeout(FLOOD_PATIENCE),
        call -> call.body().contains("max-queued-bytes"),
        largeBodies(trial));
  }

  private static void floodedParser(Trial trial) {
    byte[] form = Bodies.form(30_000);
    besideFlood(
        trial,
        Route.CROWDED,
        on(trial, Route.CROWDED, "forms")
            .header("Content-Type", _ -> Bodies.FORM)
            .body(_ -> form)
            .rate(100, Trial.PATIENCE)
            .maxOpen(20),
        // Long enough that high would be late if it stood in the same line.
        call -> call.status() == 200 && call.took().compareTo(PROMPT.multipliedBy(2)) > 0,
        largeBodies(trial));
  }

  /** These need the budget and the parser, as the floods do. */
  private static Load largeBodies(Trial trial) {
    return on(trial, Route.CROWDED, "other").body(_ -> LARGE).rate(10, BESIDE_FLOOD);
  }

  /**
   * Once the flood has filled both gateways, a second route of its channel must be served. So must
   * high priority and another channel, and promptly.
   *
   * @param overflow tells an answer to the flood which shows that its gateway is full
   */
  private static void besideFlood(
      Trial trial, Route route, Load flood, Predicate<Call> overflow, Load others) {
    trial.allowHangUps();
    // Compressed, so that it needs the parser.
    byte[] packed = Bodies.gzipped(0);
    Load ofHigh = trial.load(route).header("Content-Encoding", _ -> "gzip").body(_ -> packed);
    Load ofBystander = trial.load(Route.REFUSE);
    Collection<Call> high = trial.watch(ofHigh.rate(10, Trial.PATIENCE));
    Collection<Call> bystander = trial.watch(ofBystander.rate(10, Trial.PATIENCE));
    Collection<Call> flooding = trial.watch(flood);
    trial.awaitOnBoth(route, overflow, "the flood to overflow");

    long full = System.nanoTime();
    Collection<Call> second = trial.watch(others);
    trial.hold(BESIDE_FLOOD.toSeconds());
    trial.stop();

    trial.checkLast(() ->
        assertThat(
                sentAfter(full + BESIDE_FLOOD.toNanos() / 2, flooding).stream().anyMatch(overflow))
            .as("The flood still overflows")
            .isTrue());
    served(trial, "the second route", second, Duration.ofSeconds(3));
    served(trial, "`high`", sentAfter(full, high), PROMPT);
    served(trial, "another channel", sentAfter(full, bystander), PROMPT);
  }

  /** A load for one of the routes that share a path. Without this header, it goes to high. */
  private static Load on(Trial trial, Route route, String which) {
    return trial.load(route).header("X-Route", _ -> which).maxOpen(5000);
  }

  private static void served(Trial trial, String who, Collection<Call> calls, Duration within) {
    Duration slowest = Judge.slowest(calls);
    trial.note("slowest for " + who + " %s ms", slowest.toMillis());
    trial.checkLast(() -> {
      assertThat(calls.stream().filter(call -> call.status() != 200).findFirst())
          .as("What %s got, among %s", who, Judge.tally(calls))
          .isEmpty();
      assertThat(slowest).as("The slowest answer for %s", who).isLessThanOrEqualTo(within);
    });
  }

  private static Arrivals from(Collection<Call> calls, Arrivals arrivals) {
    Set<Long> ids = calls.stream().map(Call::id).collect(toSet());
    return arrivals.where(arrival -> ids.contains(arrival.call()));
  }

  private static List<Call> sentAfter(long nanos, Collection<Call> calls) {
    return calls.stream().filter(call -> call.sentNanos() - nanos > 0).toList();
  }

  private static double percentRefused(List<Call> calls) {
    return 100.0 * calls.stream().filter(call -> call.status() == 429).count() / calls.size();
  }
}
