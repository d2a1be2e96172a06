package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Tally;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.function.Predicate;

/** Runs cases in short turns, so that a change in the machine's speed falls on all alike. */
final class Rounds {
  static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final Duration SETTLING = Duration.ofMillis(120);
  private static final Duration WARM_UP_PASS = Duration.ofSeconds(3);
  private static final double QUIET_JIT = 0.1;
  private static final double NEARLY_ALL = 0.95;

  private final Options options;
  private final Redis redis;
  private final List<Gateway> gateways;

  /** What one turn gave. Processor times are for each answer. */
  record Turn(Tally tally, double gatewayMicros, double redisMicros) {
    double perSecond() {
      return tally.answers() * 1e9 / tally.nanos();
    }

    double micros() {
      return 1e6 / perSecond();
    }

    double refusedShare() {
      return (double) tally.refused() / tally.answers();
    }
  }

  Rounds(Options options, Redis redis, List<Gateway> gateways) {
    this.options = options;
    this.redis = redis;
    this.gateways = gateways;
  }

  static Rounds on(Rig rig, Options options) {
    return new Rounds(options, rig.redis(), List.of(rig.gateway()));
  }

  /** Every case once in each round, in a new order each time. */
  static <K, S> Results<K, S> interleave(Collection<K> cases, int rounds, Function<K, S> measure) {
    Map<K, List<S>> samples = new LinkedHashMap<>();
    cases.forEach(key -> samples.put(key, new ArrayList<>()));
    List<Map.Entry<K, List<S>>> order = new ArrayList<>(samples.entrySet());
    Random random = new Random(1);
    for (int round = 0; round < rounds; round++) {
      Collections.shuffle(order, random);
      order.forEach(entry -> entry.getValue().add(measure.apply(entry.getKey())));
    }
    return new Results<>(samples);
  }

  /** For answers after which a section cannot go on. */
  static void require(boolean holds, Object subject, Object seen) {
    if (!holds) {
      throw new IllegalStateException("Unexpected answers for " + subject + ": " + seen);
    }
  }

  /** Lets a limiter finish its bookkeeping within its own turn. */
  static void settle() {
    Waiting.sleep(SETTLING);
  }

  /** Compares cases in which every request must pass. */
  <K> Results<K, Turn> admitting(Collection<K> cases, Function<K, Traffic> traffic, Report report) {
    return compare(cases, traffic, turn -> turn.tally().refused() == 0, report);
  }

  /** Compares cases in which nearly every request must be refused. */
  <K> Results<K, Turn> refusing(Collection<K> cases, Function<K, Traffic> traffic, Report report) {
    return compare(cases, traffic, turn -> turn.refusedShare() >= NEARLY_ALL, report);
  }

  /** Runs all cases until the JIT compilers fall quiet, and returns how busy they still were. */
  double warmUp(List<Traffic> cases) {
    long end = System.nanoTime() + options.warmUp().toNanos();
    double busy;
    do {
      long start = System.nanoTime();
      long compiled = jitMillis();
      cases.forEach(traffic -> run(traffic, WARM_UP_PASS.dividedBy(cases.size())));
      busy = (jitMillis() - compiled) * 1e6 / (System.nanoTime() - start);
    } while (busy > QUIET_JIT && System.nanoTime() - end < 0);
    return busy;
  }

  private <K> Results<K, Turn> compare(
      Collection<K> cases, Function<K, Traffic> traffic, Predicate<Turn> expected, Report report) {
    warmUp(cases.stream().map(traffic).toList());
    long start = System.nanoTime();
    long compiled = jitMillis();
    Results<K, Turn> results =
        interleave(
            cases,
            options.rounds(),
            key -> {
              Turn turn = turn(traffic.apply(key));
              Tally tally = turn.tally();
              boolean clean = tally.answers() > 0 && tally.failed() + tally.unanswered() == 0;
              report.check(clean && expected.test(turn), key, tally);
              return turn;
            });
    report.note(
        "Rounds: %d, with turns of %d ms. The gateways' JIT compilers were busy for %.0f%% of that time."
            .formatted(
                options.rounds(),
                options.turn().toMillis(),
                (jitMillis() - compiled) * 1e8 / (System.nanoTime() - start)));
    return results;
  }

  private Turn turn(Traffic traffic) {
    long gatewayBefore = gatewayNanos();
    double redisBefore = redis.busyMicros();
    Tally tally = run(traffic, options.turn());
    settle();
    double redisMicros = Math.max(0, redis.busyMicros() - redisBefore);
    double gatewayMicros = (gatewayNanos() - gatewayBefore) / 1e3;
    return new Turn(tally, gatewayMicros / tally.answers(), redisMicros / tally.answers());
  }

  private static Tally run(Traffic traffic, Duration length) {
    Traffic.Running running = traffic.start();
    Waiting.sleep(length);
    return running.stop(PATIENCE);
  }

  private long gatewayNanos() {
    return gateways.stream().mapToLong(Gateway::cpuNanos).sum();
  }

  private long jitMillis() {
    return gateways.stream().mapToLong(Gateway::jitMillis).sum();
  }
}
