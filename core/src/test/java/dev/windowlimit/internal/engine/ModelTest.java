package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.named;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.internal.model.Sharing;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds gateways and the real script to independent models, on random timelines. */
class ModelTest {

  /**
   * Requests come on a grid, and windows end half way between its points. Margin, rounding and late
   * reports together are shorter than half a step, so the two must agree on every request.
   */
  private static final int STEP = 250;

  static LongStream seeds() {
    return LongStream.rangeClosed(1, 25);
  }

  /** The base algorithm: a list of the last n send times for each window, newest first. */
  private static final class Model {
    private final Map<List<String>, List<Double>> lists = new HashMap<>();

    /** When the part fits: m more do when the one at index n - m is a whole window old. */
    double fitAt(Charge part, Priority priority) {
      long n = part.rate().limit() - (priority == Priority.HIGH ? 0 : part.limit().reserve());
      List<Double> times = lists.getOrDefault(part.window(), List.of());
      int index = (int) n - part.cost();
      if (index < 0) {
        return Double.POSITIVE_INFINITY;
      }
      return index < times.size() ? times.get(index) + part.rate().window().toMillis() : 0;
    }

    void push(Charge part, double now) {
      List<Double> times = lists.computeIfAbsent(part.window(), key -> new ArrayList<>());
      times.addAll(0, Collections.nCopies(part.cost(), now));
      times.subList((int) Math.min(times.size(), part.rate().limit()), times.size()).clear();
    }
  }

  private static String rate(Random random, int least, int most) {
    int window = STEP * (1 + random.nextInt(12)) + STEP / 2;
    return (least + random.nextInt(most - least)) + "/" + window + "ms";
  }

  private static List<Limit> limitsOf(Random random) {
    List<Limit> limits = new ArrayList<>();
    limits.add(named("messages", rate(random, 8, 40)).reserve(random.nextInt(3)).build());
    if (random.nextBoolean()) {
      limits.add(named("requests", rate(random, 3, 15)).ofRequests().build());
    }
    if (random.nextBoolean()) {
      Limits system = named("system", rate(random, 5, 20)).per(SYSTEM).reserve(random.nextInt(2));
      limits.add(system.override("s0", rate(random, 3, 9)).override("s1", "unlimited").build());
    }
    if (random.nextBoolean()) {
      limits.add(named("phone", rate(random, 2, 5)).per(Limit.RECIPIENT).build());
    }
    return limits;
  }

  private static Demand demandOf(Random random) {
    List<String> recipients = new ArrayList<>();
    for (int left = 1 + random.nextInt(6); left > 0; left--) {
      recipients.add("r" + random.nextInt(12));
    }
    return Demand.to(recipients).per(SYSTEM, "s" + random.nextInt(4));
  }

  private static Priority priorityOf(Random random) {
    return Priority.values()[random.nextInt(3)];
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void everyDecisionIsThatOfTheBaseAlgorithm(long seed) {
    Random random = new Random(seed * 7919);
    List<Limit> limits = limitsOf(random);
    Model model = new Model();
    World world = new World(limits.toArray(Limit[]::new));
    List<Gateway> gateways = List.of(world.gateway(), world.gateway());
    double[] lastSend = {-1, -1};

    for (int i = 0; i < 250; i++) {
      world.runFor(random.nextInt(3) == 0 ? STEP * random.nextInt(4) : 0);
      double now = world.now();
      Demand demand = demandOf(random);
      Priority priority = priorityOf(random);
      List<Charge> parts = Charge.of(demand, limits);
      double fit = parts.stream().mapToDouble(part -> model.fitAt(part, priority)).max().orElse(0);
      int at = random.nextInt(2);
      Request request = gateways.get(at).send(World.AT_ONCE.withPriority(priority), demand);

      assertThat(request.wasSent()).as("request %d at %s ms", i, now).isEqualTo(fit <= now);
      if (fit <= now) {
        parts.forEach(part -> model.push(part, now));
        lastSend[at] = now;
      } else if (fit < Double.POSITIVE_INFINITY && lastSend[1 - at] < now) {
        // A refusal that skips Redis cannot know what the other gateway sent just now.
        Set<String> full = new TreeSet<>();
        parts.stream()
            .filter(part -> model.fitAt(part, priority) > now)
            .forEach(part -> full.add(part.limit().name()));
        assertThat(request.refusal.limits()).containsExactlyInAnyOrderElementsOf(full);
        assertThat((double) request.refusal.retryAfter().toMillis())
            .isBetween(fit - now, fit - now + 100);
      }
    }
    assertThat(world.requests).anyMatch(Request::wasSent).anyMatch(r -> r.refusal != null);
  }

  @Test
  void thePromisesHoldWithSharesAndSlotsToo() {
    Sharing sharing = new Sharing(SelectorSyntax.parse(SYSTEM), Map.of("s0", 3.0, "s2", 0.5));
    long shortOfSlots = 0;
    for (long seed : Scenarios.seeds(16).toArray()) {
      int slots = seed % 3 == 0 ? 0 : 2 + (int) seed % 7;
      Run run =
          new Run(
                  Scenarios.troubled(seed),
                  channel ->
                      channel.withMaxConcurrent(slots).withSharing(seed % 5 == 0 ? null : sharing))
              .play(_ -> {});
      assertDoesNotThrow(new Promises(run)::checkAll, "-Dseed=" + seed);
      shortOfSlots +=
          run.world.requests.stream()
              .filter(r -> r.refusal != null && r.refusal.limits().contains("max-concurrent"))
              .count();
    }
    assumeFalse(Scenarios.runsOneSeed());
    assertThat(shortOfSlots).isGreaterThan(100);
  }

  @Test
  void whateverGoesWrongThePromisesHold() {
    List<Sight> seen = new ArrayList<>();
    for (long seed : Scenarios.seeds(40).toArray()) {
      Run run = new Run(Scenarios.troubled(seed)).play(visit -> {});
      assertDoesNotThrow(new Promises(run)::checkAll, "-Dseed=" + seed);
      Stream.of(Sight.values()).filter(sight -> sight.isIn(run)).forEach(seen::add);
    }

    assumeFalse(Scenarios.runsOneSeed());
    for (Sight sight : Sight.values()) {
      assertThat(Collections.frequency(seen, sight)).as("runs with %s", sight).isGreaterThan(2);
    }
  }
}
