package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.named;

import dev.windowlimit.internal.engine.Scenario.Arrival;
import dev.windowlimit.internal.engine.Scenario.Command;
import dev.windowlimit.internal.engine.Scenario.LinkChange;
import dev.windowlimit.internal.engine.Scenario.Refresh;
import dev.windowlimit.internal.engine.Scenario.Step;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Sender;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;

/** Draws scenarios. The same seed gives the same one. */
final class Scenarios {

  /** Requests come for this long, and a calendar period ends half way. */
  static final int LENGTH = 8000;

  private static final int GATEWAYS = 3;
  private static final List<String> ZONES = List.of("UTC", "Europe/Berlin", "Asia/Kathmandu");

  /** The limits that a scenario is about. Seeds take the kinds in turn. */
  private enum Kind {
    /** Shared limits so large that permits are prefetched, and bursts that fill them. */
    ROOMY,
    PER_WINDOWS,
    PACED,
    CALENDAR
  }

  private final RandomGenerator random;
  private final Kind kind;
  private final List<Step> steps = new ArrayList<>();
  private final List<Limit> limits;

  private Scenarios(long seed) {
    random = new SplittableRandom(seed);
    kind = Kind.values()[(int) (seed % Kind.values().length)];
    limits = limits();
  }

  /** The seeds from 1 on. {@code -Dseeds=2000} runs more, and {@code -Dseed=7} runs one. */
  static LongStream seeds(long usually) {
    Long only = Long.getLong("seed");
    return only != null
        ? LongStream.of(only)
        : LongStream.rangeClosed(1, Long.getLong("seeds", usually));
  }

  /** One seed cannot show all that the usual ones must show between them. */
  static boolean runsOneSeed() {
    return Long.getLong("seed") != null;
  }

  /** Queues, slow sends, hang-ups and outages, and often a refresh or a death. */
  static Scenario troubled(long seed) {
    Scenarios draw = new Scenarios(seed);
    draw.arrivals(0.6, 0.1);
    draw.outages();
    draw.perhapsRefresh();
    draw.perhapsDeath();
    return draw.scenario(10);
  }

  /** Redis is near and stays up, few requests wait or give room back, and an operator steps in. */
  static Scenario operated(long seed) {
    Scenarios draw = new Scenarios(seed);
    draw.arrivals(draw.random.nextBoolean() ? 0 : 0.05, 0.005);
    draw.commands();
    draw.perhapsRefresh();
    draw.perhapsDeath();
    return draw.scenario(2);
  }

  private Scenario scenario(double farthest) {
    steps.sort(Comparator.comparingDouble(Step::at));
    List<Double> oneWays =
        random.doubles(GATEWAYS, 0.1, farthest).map(Scenarios::toMicros).boxed().toList();
    return new Scenario(limits, start(), oneWays, List.copyOf(steps));
  }

  private static double toMicros(double millis) {
    return Math.round(millis * 1000) / 1000.0;
  }

  /** Shortly before the midnight that ends a month, and in Berlin a day of 25 hours. */
  private Instant start() {
    ZoneId zone = limits.get(limits.size() - 1).zone();
    return LocalDate.of(2027, 11, 1)
        .atStartOfDay(zone == null ? ZoneId.of("UTC") : zone)
        .toInstant()
        .minusMillis(LENGTH / 2);
  }

  private List<Limit> limits() {
    List<Limit> drawn = new ArrayList<>();
    boolean roomy = kind == Kind.ROOMY || (kind == Kind.CALENDAR && random.nextBoolean());
    Limits messages = named("messages", roomy ? rate(200, 500) : rate(15, 60));
    boolean pacesShared = kind == Kind.PACED && random.nextInt(3) > 0;
    drawn.add((pacesShared ? messages.paced() : messages).reserve(random.nextInt(3)).build());
    if (random.nextBoolean()) {
      drawn.add(named("requests", roomy ? rate(100, 250) : rate(5, 20)).ofRequests().build());
    }
    switch (kind) {
      case ROOMY -> {}
      case PER_WINDOWS -> {
        drawn.add(perSystem().build());
        if (random.nextBoolean()) {
          drawn.add(named("phone", rate(2, 6)).per(Limit.RECIPIENT).build());
        }
      }
      case PACED -> {
        if (!pacesShared) {
          drawn.add(perSystem().paced().build());
        }
      }
      case CALENDAR -> {
        int n = roomy ? random.nextInt(300, 700) : random.nextInt(15, 50);
        Limits period = named("period", n + (random.nextBoolean() ? "/1d" : "/1month"));
        period.zone(ZONES.get(random.nextInt(ZONES.size())));
        drawn.add((!roomy && random.nextBoolean() ? period.per(SYSTEM) : period).build());
      }
    }
    return drawn;
  }

  private Limits perSystem() {
    Limits system = named("system", rate(6, 20)).per(SYSTEM).reserve(random.nextInt(2));
    return system.override("s0", rate(4, 9)).override("s1", "unlimited");
  }

  private String rate(int least, int most) {
    return random.nextInt(least, most) + "/" + random.nextInt(300, 2000) + "ms";
  }

  /** Bursts and lulls. A burst goes mostly to one gateway. */
  private void arrivals(double shareThatWaits, double shareThatGivesUp) {
    boolean roomy = limits.get(0).rate().limit() >= 200;
    for (double at = 50; at < LENGTH; at += random.nextDouble(600)) {
      int busiest = random.nextInt(GATEWAYS);
      double gap = roomy ? random.nextDouble(1, 8) : random.nextDouble(5, 50);
      for (double end = at + random.nextDouble(100, 600); at < end; ) {
        int gateway = random.nextInt(3) > 0 ? busiest : random.nextInt(GATEWAYS);
        steps.add(new Step(at, gateway, arrival(shareThatWaits, shareThatGivesUp)));
        at += gap * random.nextExponential();
      }
    }
  }

  private Arrival arrival(double shareThatWaits, double shareThatGivesUp) {
    Sender sender =
        World.waiting(chance(shareThatWaits) ? random.nextInt(2000) : 0)
            .withPriority(Priority.values()[random.nextInt(3)]);
    List<String> recipients =
        random.ints(random.nextInt(1, 7), 0, 12).mapToObj(number -> "r" + number).toList();
    Fate fate =
        chance(shareThatGivesUp)
            ? oneOf(Fate.NOT_SENT, Fate.ABANDONED)
            : chance(0.1) ? oneOf(Fate.REJECTED, Fate.UNANSWERED) : Fate.ACCEPTED;
    return new Arrival(
        sender,
        Demand.to(recipients).per(SYSTEM, "s" + random.nextInt(4)),
        fate,
        chance(0.05) ? random.nextInt(3000) : random.nextInt(20),
        chance(shareThatGivesUp) ? random.nextDouble(chance(0.5) ? 20 : 500) : Double.NaN);
  }

  /** Links may flap, except where a report that is very late would land in the next period. */
  private void outages() {
    for (int gateway = 0; gateway < GATEWAYS; gateway++) {
      for (double at = random.nextDouble(LENGTH); at < LENGTH; ) {
        steps.add(new Step(at, gateway, new LinkChange(oneOf(Link.DOWN, Link.LOSES_REPLIES))));
        at += random.nextDouble(400);
        steps.add(new Step(at, gateway, new LinkChange(Link.UP)));
        at +=
            kind != Kind.CALENDAR && chance(0.5) ? random.nextInt(300) : random.nextInt(500, 4000);
      }
    }
  }

  /** Halves or doubles each n, and may add a per limit. The gateways hear of it one by one. */
  private void perhapsRefresh() {
    if (chance(0.5)) {
      List<Limit> changed = new ArrayList<>(limits.stream().map(this::resized).toList());
      if (kind == Kind.ROOMY && chance(0.3)) {
        changed.add(perSystem().build());
      }
      double at = random.nextDouble(1000, LENGTH - 1000);
      for (int gateway = 0; gateway < GATEWAYS; gateway++) {
        steps.add(new Step(at + random.nextDouble(100), gateway, new Refresh(changed)));
      }
    }
  }

  private Limit resized(Limit old) {
    long n = chance(0.5) ? old.rate().limit() * 2 : old.rate().limit() / 2 + 1;
    return new Limit(
        old.name(),
        new Rate(n, old.rate().window(), old.rate().monthly()),
        old.counts(),
        old.per(),
        old.overrides(),
        old.phoneRegion(),
        old.zone(),
        old.reserve(),
        old.pace());
  }

  /** A gateway dies just after some step of its own. Call this last, since it takes steps away. */
  private void perhapsDeath() {
    if (chance(0.4)) {
      Step last = steps.get(random.nextInt(steps.size()));
      double at = last.at() + random.nextDouble(30);
      steps.removeIf(step -> step.gateway() == last.gateway() && step.at() >= at);
      steps.add(new Step(at, last.gateway(), new LinkChange(Link.DEAD)));
    }
  }

  private void commands() {
    for (Command command : List.of(Command.RESET, Command.PAUSE)) {
      double at = random.nextDouble(LENGTH);
      steps.add(new Step(at, random.nextInt(GATEWAYS), command));
      steps.add(new Step(at + random.nextDouble(600), random.nextInt(GATEWAYS), Command.RESUME));
    }
  }

  private boolean chance(double share) {
    return random.nextDouble() < share;
  }

  private <T> T oneOf(T one, T other) {
    return random.nextBoolean() ? one : other;
  }
}
