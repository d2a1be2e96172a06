package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When a send counts. A request's {@code sentAt} is here its arrival at the provider. */
class SendTimeTest {

  private static final Demand ONE = Demand.of(1).per(SYSTEM, "shop");

  /** What the limiter sees of a send. */
  enum Sight {
    KEPT_CONNECTION,
    NEW_CONNECTION,
    ONLY_THE_END
  }

  private final Random random = new Random(1);

  private double between(double least, double most) {
    return least + random.nextDouble() * (most - least);
  }

  private static Consumer<Request> provider(
      World world, Sight sight, DoubleSupplier way, DoubleSupplier rest) {
    return request -> {
      request.permit.begin();
      if (sight != Sight.ONLY_THE_END) {
        request.permit.written(sight == Sight.KEPT_CONNECTION);
      }
      double there = way.getAsDouble();
      request.sentAt = world.now() + there;
      world.after(there + rest.getAsDouble(), request.permit::accepted);
    };
  }

  private static List<Gateway> twoGateways(World world, Consumer<Request> provider) {
    List<Gateway> gateways = Traffic.gateways(world, 2);
    gateways.forEach(gateway -> gateway.provider = provider);
    return gateways;
  }

  private void offer(
      World world, List<Gateway> gateways, double perSecond, double until, Sender sender) {
    while (world.now() < until) {
      gateways.get(random.nextInt(gateways.size())).send(sender, ONE);
      world.runFor(-Math.log(1 - random.nextDouble()) * 1000 / perSecond);
    }
  }

  /** The share of 100 a second that was used from a time on. */
  private static double shareFrom(World world, double from) {
    world.requests.removeIf(request -> request.sentAt < from);
    return Traffic.shareUsed(world, 100);
  }

  @ParameterizedTest(name = "{0}, {1}: way {2} to {3} ms, rest {4} to {5} ms")
  @CsvSource({
    "shared, KEPT_CONNECTION, 1, 1, 4, 7, 0.97",
    "shared, KEPT_CONNECTION, 20, 70, 20, 20, 0.94",
    "shared, KEPT_CONNECTION, 5, 255, 5, 5, 0.85",
    "shared, KEPT_CONNECTION, 1, 1, 500, 500, 0.97",
    "shared, KEPT_CONNECTION, 1, 1, 2000, 2000, 0.77",
    "shared, KEPT_CONNECTION, 1, 1, 100, 2000, 0.77",
    "shared, NEW_CONNECTION, 1, 1, 500, 500, 0.97",
    "shared, NEW_CONNECTION, 1, 1, 990, 990, 0.97",
    "shared, NEW_CONNECTION, 5, 900, 5, 5, 0.6",
    "shared, ONLY_THE_END, 1, 1, 500, 500, 0.97",
    "shared, ONLY_THE_END, 20, 70, 500, 500, 0.94",
    "per, KEPT_CONNECTION, 20, 70, 20, 20, 0.92",
    "per, ONLY_THE_END, 20, 70, 500, 500, 0.92"
  })
  void theLimitHoldsAtTheProviderAndIsUsed(
      String kind, Sight sight, int least, int most, int quick, int slow, double share) {
    for (Sender sender : List.of(AT_ONCE, waiting(2000))) {
      World world =
          new World(
              kind.equals("per") ? named("main", "100/1s").per(SYSTEM).build() : limit("100/1s"));
      Consumer<Request> provider =
          provider(world, sight, () -> between(least, most), () -> between(quick, slow));

      offer(world, twoGateways(world, provider), 250, 18_000, sender);

      assertThat(world.worstWindow(1000)).isLessThanOrEqualTo(100);
      assertThat(shareFrom(world, 10_000)).isGreaterThan(share);
    }
  }

  @Test
  void aNearbyProviderLosesLittleOfTheMargin() {
    World world = new World(limit("100/1s"));
    Consumer<Request> provider = provider(world, Sight.KEPT_CONNECTION, () -> 1, () -> 0);

    offer(world, twoGateways(world, provider), 200, 12_000, waiting(2000));

    assertThat(world.worstWindow(1002)).isEqualTo(100);
    assertThat(shareFrom(world, 5000)).isGreaterThan(0.99);
  }

  @Test
  void aFewVeryLateSendsCostLittle() {
    World world = new World(limit("100/1s"));
    DoubleSupplier way = () -> random.nextInt(100) == 0 ? 220 : 20;

    offer(
        world,
        twoGateways(world, provider(world, Sight.KEPT_CONNECTION, way, () -> 50)),
        250,
        20_000,
        waiting(2000));

    assertThat(world.worstWindow(1000)).isEqualTo(100);
    assertThat(shareFrom(world, 5000)).isGreaterThan(0.97);
  }

  @Test
  void aGatewayThatIsFartherAwayGoesByTheNearerOnesReplies() {
    World world = new World(limit("100/1s"));
    List<Gateway> gateways =
        twoGateways(world, provider(world, Sight.KEPT_CONNECTION, () -> 5, () -> 5));
    gateways.get(1).provider = provider(world, Sight.KEPT_CONNECTION, () -> 200, () -> 200);

    offer(world, gateways, 250, 15_000, AT_ONCE);

    assertThat(world.worstWindow(1000)).isEqualTo(100);
  }

  @Test
  void aMinuteOfCongestionIsNotTakenForTheUsualDelay() {
    World world = new World(limit("20/1s"));
    DoubleSupplier way = () -> world.now() > 5000 && world.now() < 65_000 ? 240 : 5;

    offer(
        world,
        twoGateways(world, provider(world, Sight.KEPT_CONNECTION, way, () -> 5)),
        40,
        70_000,
        waiting(2000));

    assertThat(world.worstWindow(1000)).isEqualTo(20);
  }

  @Test
  void aProviderThatHasBecomeSlowIsUsedInFullAfterSomeMinutes() {
    World world = new World(limit("10/1s"));
    DoubleSupplier rest = () -> world.now() < 5000 ? 5 : 500;

    offer(
        world,
        twoGateways(world, provider(world, Sight.NEW_CONNECTION, () -> 1, rest)),
        15,
        265_000,
        waiting(2000));

    assertThat(world.worstWindow(1000)).isEqualTo(10);
    assertThat(world.sentBetween(245_000, 265_000)).isGreaterThanOrEqualTo(190);
  }

  @Test
  void sendsOnColdConnectionsTeachNothingThatACampaignWouldGoBy() {
    World world = new World(limit("20/1s"));
    Gateway gateway = world.gateway();
    gateway.provider = provider(world, Sight.ONLY_THE_END, () -> 300, () -> 5);
    for (int i = 0; i < 10; i++) {
      gateway.sendMany(5, AT_ONCE);
      world.runFor(6000);
    }

    gateway.sendMany(60, waiting(10_000));
    world.runFor(400);
    gateway.provider = provider(world, Sight.ONLY_THE_END, () -> 1, () -> 5);
    world.runFor(5000);

    assertThat(world.requests).allMatch(Request::wasSent);
    assertThat(world.worstWindow(1000)).isEqualTo(20);
  }

  @Test
  void quickErrorsNeitherTeachNorHoldBackTheOtherSends() {
    World world = new World(limit("100/1s"));
    Consumer<Request> slow = provider(world, Sight.ONLY_THE_END, () -> 1, () -> 500);
    Consumer<Request> sometimesFailing =
        request -> {
          if (random.nextInt(20) > 0) {
            slow.accept(request);
          } else if (request.permit.begin()) {
            request.sentAt = world.now() + 20;
            world.after(21, request.permit::rejected);
          }
        };

    offer(world, twoGateways(world, sometimesFailing), 250, 18_000, waiting(2000));

    assertThat(world.worstWindow(1000)).isEqualTo(100);
    assertThat(shareFrom(world, 10_000)).isGreaterThan(0.97);
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 1000})
  void serviceResumesWithAProviderWhoseSlowRepliesWereGivenUp(int patience) {
    World world = new World(limit("100/1s"));
    Consumer<Request> usual = provider(world, Sight.KEPT_CONNECTION, () -> 1, () -> 5);
    Consumer<Request> stumbling =
        request -> {
          if (world.now() < 5000 || world.now() >= 8000) {
            usual.accept(request);
          } else if (request.permit.begin()) {
            request.permit.written(false);
            request.sentAt = world.now() + between(1, 900);
            world.after(patience, request.permit::unanswered);
          }
        };

    offer(world, twoGateways(world, stumbling), 60, 14_000, AT_ONCE);
    world.runFor(10);

    assertThat(world.worstWindow(1000)).isLessThanOrEqualTo(100);
    assertThat(world.requests)
        .filteredOn(r -> r.arrival > 10_500)
        .isNotEmpty()
        .allMatch(Request::wasSent);
  }

  @ParameterizedTest
  @CsvSource({
    ", KEPT_CONNECTION, 1260",
    ", NEW_CONNECTION, 11010",
    "40, KEPT_CONNECTION, 1040",
    "40, NEW_CONNECTION, 11040"
  })
  void aWriteThatGetsNoReplyCountsAfterASetTime(Integer margin, Sight sight, int freeAt) {
    Duration written = margin == null ? null : Duration.ofMillis(margin);
    World world = new World(World.channel(written, 10, limit("1/1s")));
    Gateway gateway = world.gateway();
    gateway.provider = provider(world, sight, () -> 1, () -> 60_000);

    Request second = gateway.sendMany(2, waiting(20_000)).get(1);
    world.runFor(20_000);

    assertThat(second.decidedAt).isBetween((double) freeAt, freeAt + 5.0);
  }

  @Test
  void aFewUnevenRepliesAreNeverTrusted() {
    World world = new World(limit("1/30s"));
    Gateway gateway = world.gateway();
    gateway.provider = provider(world, Sight.KEPT_CONNECTION, () -> between(5, 255), () -> 5);

    for (int i = 0; i < 400; i++) {
      Request refused = gateway.send(1);
      while (!refused.wasSent()) {
        world.runFor(Math.max(1, refused.refusal.retryAfter().toMillis()));
        refused = gateway.send(1);
      }
      world.runFor(1000);
    }

    assertThat(world.worstWindow(30_000)).isEqualTo(1);
  }

  @Test
  void aSendThatIsGivenUpUnseenMayOnlyJustHaveLeft() {
    World world = new World(limit("1/1s"));
    Gateway gateway = world.gateway();
    gateway.provider =
        request -> {
          request.permit.begin();
          request.sentAt = 640;
          world.after(410, request.permit::unanswered);
        };
    gateway.send(1);
    gateway.provider = null;

    gateway.send(waiting(5000), ONE);
    world.runFor(3000);

    assertThat(sent(world.requests)).isEqualTo(2);
    assertThat(world.worstWindow(1000)).isEqualTo(1);
  }

  @Test
  void anExplicitMarginLearnsNothing() {
    World world = new World(World.channel(Duration.ofMillis(10), 1000, limit("100/1s")));

    offer(
        world,
        twoGateways(world, provider(world, Sight.ONLY_THE_END, () -> 1, () -> 500)),
        150,
        16_000,
        waiting(2000));

    assertThat(shareFrom(world, 8000)).isBetween(0.64, 0.67);
  }

  @Test
  void aSendThatArrivesAfterMidnightCountsOnTheNewDay() {
    World world =
        new World(
            World.channel(limit("100/1s"), named("day", "500/1d").zone("UTC").build()),
            Instant.parse("2027-01-04T23:59:50Z"));
    List<Gateway> gateways =
        twoGateways(world, provider(world, Sight.KEPT_CONNECTION, () -> 200, () -> 200));

    offer(world, gateways, 40, 30_000, AT_ONCE);

    assertThat(world.sentBetween(10_000, 40_000)).isBetween(480L, 500L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void retryAfterAllowsForWhatADeadGatewayHolds(boolean per) {
    World world = new World(per ? named("main", "10/1s").per(SYSTEM).build() : limit("10/1s"));
    Gateway dying = world.gateway();
    Gateway living = world.gateway();
    dying.sendDelay = Double.NaN;
    dying.sendMany(10, AT_ONCE, ONE);
    dying.link = Link.DEAD;
    world.runUntil(1500);

    Duration retryAfter = living.send(AT_ONCE, ONE).refusal.retryAfter();

    world.runFor(retryAfter.toMillis() - 100);
    assertThat(living.send(AT_ONCE, ONE).wasSent()).isFalse();
    world.runFor(105);
    assertThat(living.send(AT_ONCE, ONE).wasSent()).isTrue();
  }
}
