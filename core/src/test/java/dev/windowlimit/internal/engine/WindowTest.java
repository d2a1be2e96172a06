package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.redis.SuppliedTimeRedis;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal.Reason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Shared windows that refuse the excess. */
class WindowTest {

  private static final double HOUR = 3_600_000;

  @Test
  void theWindowSlidesAcrossTheTurnOfASecond() {
    World world = new World(limit("10/1s"));
    Gateway gateway = world.gateway();
    world.runUntil(950);
    assertThat(sent(gateway.sendMany(10, AT_ONCE))).isEqualTo(10);
    world.runUntil(1050);
    assertThat(sent(gateway.sendMany(10, AT_ONCE))).isZero();
    world.runUntil(1965);
    assertThat(sent(gateway.sendMany(11, AT_ONCE))).isEqualTo(10);
  }

  @Test
  void retryAfterIsWhenTheSameBatchFits() {
    World world = new World(limit("10/10s"));
    Gateway gateway = world.gateway();
    gateway.send(3);
    world.runUntil(4000);
    gateway.send(7);
    world.runUntil(5000);
    Duration retryAfter = gateway.send(5).refusal.retryAfter();

    // Nine seconds, the margin, and at most one tick of rounding.
    assertThat(retryAfter).isBetween(Duration.ofMillis(9010), Duration.ofMillis(9020));
    world.runFor(retryAfter.toMillis() - 1);
    assertThat(gateway.send(5).wasSent()).isFalse();
    world.runFor(2);
    assertThat(gateway.send(5).wasSent()).isTrue();
  }

  @Test
  void aRefusalNamesTheFullLimitAndSpendsNothingOnTheOther() {
    World world = new World(named("second", "5/1s").build(), named("minute", "8/1m").build());
    Gateway gateway = world.gateway();
    List<Request> first = gateway.sendMany(6, AT_ONCE);
    world.runUntil(1100);
    List<Request> second = gateway.sendMany(5, AT_ONCE);

    assertThat(sent(first)).isEqualTo(5);
    assertThat(first.get(5).refusal.limits()).containsExactly("second");
    assertThat(sent(second)).isEqualTo(3);
    assertThat(second.get(4).refusal.limits()).containsExactly("minute");
    assertThat(gateway.limiter().status().join().used())
        .containsEntry("second", 3L)
        .containsEntry("minute", 8L);
  }

  @Test
  void aLimitOfRequestsIgnoresTheirSize() {
    Gateway gateway = new World(named("calls", "2/1s").ofRequests().build()).gateway();
    assertThat(sent(gateway.sendMany(3, AT_ONCE, Demand.of(500)))).isEqualTo(1000);
  }

  @Test
  void theQuotaIsThatOfTheTightestLimit() {
    World world = new World(named("day", "1000/1d").build(), named("second", "200/1s").build());
    Request request = world.gateway().send(5);
    assertThat(request.quota)
        .extracting("limit", "available", "seconds", "cost")
        .containsExactly("second", 195L, 1L, 5L);
  }

  @Test
  void aBatchThatCanNeverFitIsTooLarge() {
    Gateway gateway = new World(named("second", "10/1s").reserve(2).build()).gateway();
    assertThat(gateway.send(9).refusal.reason()).isEqualTo(Reason.TOO_LARGE);
    assertThat(gateway.send(AT_ONCE.withPriority(Priority.HIGH), Demand.of(10)).wasSent()).isTrue();
  }

  @Test
  void aRateOfZeroGivesNoTimeToRetry() {
    Request request = new World(limit("0/1s")).gateway().send(1);
    assertThat(request.refusal.reason()).isEqualTo(Reason.QUOTA_EXCEEDED);
    assertThat(request.refusal.retryAfter()).isNull();
  }

  @ParameterizedTest
  @CsvSource({"1000, 2000, 0.5, 0.5", "30, 100, 0.9, 0.05", "5000, 6000, 0.98, 0.01"})
  void exactlyTheLimitPassesHoweverTrafficIsSplit(int n, int offered, double first, double second) {
    World world = new World(limit(n + "/1m"));
    List<Gateway> gateways = List.of(world.gateway(), world.gateway(), world.gateway());
    gateways.forEach(gateway -> gateway.oneWay = 0.2);
    Random random = new Random(n);
    for (int i = 0; i < offered; i++) {
      double draw = random.nextDouble();
      gateways.get(draw < first ? 0 : draw < first + second ? 1 : 2).send(1);
      world.runFor(0.05);
    }
    world.runFor(500);
    assertThat(sent(world.requests)).isEqualTo(n);
    assertThat(world.requests).noneMatch(Request::isWaiting);
  }

  @Test
  void anIdleGatewaysPrefetchedPermitsComeBackForAnothersBurst() {
    World world = new World(limit("1000/1m"));
    Gateway idle = world.gateway();
    Gateway busy = world.gateway();
    int calls = idle.calls;
    idle.sendMany(10, AT_ONCE);
    assertThat(idle.calls - calls).as("calls, once permits are prefetched").isLessThan(10);

    busy.sendMany(1100, AT_ONCE);
    world.runFor(300);
    assertThat(sent(world.requests)).isEqualTo(1000);
  }

  @Test
  void aGatewaysOwnPrefetchedPermitsDoNotRuleOutItsBatch() {
    Gateway gateway = new World(limit("1000/1m")).gateway();
    assertThat(gateway.sendMany(100, AT_ONCE).get(99).quota.available()).isEqualTo(900);
    assertThat(gateway.send(900).wasSent()).isTrue();
  }

  @Test
  void aWindowThatIsMadeLongerKeepsItsHistoryThatLong() {
    World world = new World(limit("10/1m"));
    Gateway gateway = world.gateway();
    gateway.send(10);
    world.runFor(100);
    gateway.configure(limit("10/10m"));
    gateway.keepingHouse();
    world.runFor(1000);
    gateway.link = World.Link.DEAD;
    world.startWith(limit("10/10m"));
    Gateway sweeping = world.gateway().keepingHouse();
    // It sweeps, but neither looks at the channel nor has a copy to write back.
    sweeping.registry.configure(List.of());
    world.runUntil(599_000);
    assertThat(world.gateway().send(1).refusal.limits()).containsExactly("main");
  }

  @Test
  void refusalsSkipRedisWhileTheWindowIsKnownToBeFull() {
    World world = new World(limit("10/1m"));
    Gateway gateway = world.gateway();
    gateway.send(10);
    world.runFor(10);
    int calls = gateway.calls;
    for (int i = 0; i < 5000; i++) {
      gateway.send(1 + i % 10);
      world.runFor(0.2);
    }
    assertThat(sent(world.requests)).isEqualTo(10);
    assertThat(gateway.calls - calls).isLessThanOrEqualTo(11);
  }

  @Test
  void aRoomyWindowAdmitsWithFewCalls() {
    World world = new World(limit("1000000/1s"));
    Gateway gateway = world.gateway();
    gateway.oneWay = 1;
    for (int i = 0; i < 10_000; i++) {
      gateway.send(1);
      world.runFor(0.2);
    }
    assertThat(sent(world.requests)).isEqualTo(10_000);
    assertThat(gateway.calls).isLessThan(50);
    assertThat(world.requests.subList(1000, 10_000)).allMatch(request -> request.waited() == 0);
  }

  @ParameterizedTest
  @CsvSource({"200", "1500"})
  void overloadUsesTheLimitAndNoMore(int n) {
    World world = World.withMargin(limit(n + "/1s"));
    Traffic.offer(world, 2, 2 * n, 8000, random -> Demand.of(1), AT_ONCE);
    assertThat(world.worstWindow(1010)).isEqualTo(n);
    assertThat(Traffic.shareUsed(world, n)).isGreaterThan(0.97);
  }

  @Test
  void demandBelowNinetyPercentIsNeverRefused() {
    World world = new World(limit("3000/1s"));
    List<Gateway> gateways = List.of(world.gateway(), world.gateway(), world.gateway());
    Random random = new Random(1);
    // Just under 2700 in every 1.1 s, in one burst or spread out.
    for (double gap : new double[] {0.01, 0.4, 0.05, 0.4}) {
      world.runFor(1101);
      for (int i = 0; i < 2 * 2699; i++) {
        gateways.get(random.nextInt(3)).send(1);
        world.runFor(i % 2699 == 2698 ? 1101 - 2698 * gap : gap);
      }
    }
    assertThat(world.requests).allMatch(Request::wasSent);
  }

  @Test
  void hoursOfOverloadDoNotWearTheLimitDown() {
    World world = new World(limit("115/1s"));
    Gateway gateway = world.gateway();
    Random random = new Random(1);
    while (world.now() < 2 * HOUR) {
      gateway.send(1 + random.nextInt(115));
      world.runFor(450);
    }
    assertThat(world.worstWindow(1000)).isEqualTo(115);
    double firstMinutes = world.sentBetween(0, 600_000);
    assertThat(world.sentBetween(2 * HOUR - 600_000, 2 * HOUR) / firstMinutes)
        .isBetween(0.95, 1.05);
  }

  @Test
  void aChangedRateAppliesToTheHistoryKept() {
    World world = new World(limit("100/1m"));
    Gateway gateway = world.gateway();
    gateway.sendMany(100, AT_ONCE);
    gateway.configure(limit("100/1m"));
    assertThat(gateway.send(1).wasSent()).isFalse();

    world.runUntil(30_000);
    gateway.configure(limit("200/1m"));
    assertThat(sent(gateway.sendMany(150, AT_ONCE))).isEqualTo(100);

    gateway.configure(limit("50/1m"));
    world.runUntil(61_000);
    assertThat(gateway.send(1).wasSent()).isFalse();
    world.runUntil(91_000);
    assertThat(sent(gateway.sendMany(60, AT_ONCE))).isEqualTo(50);
  }

  @ParameterizedTest
  @CsvSource({
    "1d, America/New_York, 2027-03-14T05:00:00Z, 23",
    "1d, America/New_York, 2027-11-07T04:00:00Z, 25",
    "1d, Asia/Shanghai, 2027-01-03T16:00:00Z, 24",
    "1month, Asia/Shanghai, 2027-01-31T16:00:00Z, 672"
  })
  void aCalendarWindowEndsAtMidnight(String window, String zone, Instant start, int hours) {
    var shared = named("all", "10/" + window).zone(zone).build();
    var own = named("each", "10/" + window).zone(zone).per(Limits.SYSTEM).build();
    for (var limit : List.of(shared, own)) {
      World world = new World(World.channel(limit), start);
      Gateway gateway = world.gateway();
      Demand ten = Demand.of(10).per(Limits.SYSTEM, "billing");
      world.runUntil(5 * HOUR);
      assertThat(gateway.send(AT_ONCE, ten).wasSent()).isTrue();

      world.runUntil(hours * HOUR - 1000);
      assertThat(gateway.send(AT_ONCE, ten).refusal.retryAfter()).isEqualTo(Duration.ofSeconds(1));
      world.runUntil(hours * HOUR + 1);
      assertThat(gateway.send(AT_ONCE, ten).wasSent()).isTrue();
      assertThat(gateway.send(AT_ONCE, ten).wasSent()).isFalse();
    }
  }

  @Test
  void aSendJustBeforeMidnightCountsOnBothDays() {
    World world = new World(named("day", "10/1d").zone("UTC").build());
    Gateway gateway = world.gateway();
    world.runUntil(24 * HOUR - 5);
    gateway.send(4);
    world.runUntil(25 * HOUR);
    assertThat(sent(gateway.sendMany(10, AT_ONCE))).isEqualTo(6);
  }

  @Test
  void aWindowsMemoryDoesNotGrowWithItsTraffic() {
    World world =
        new World(limit("10000000/1d"), named("each", "10000000/1d").per(Limits.SYSTEM).build());
    Gateway gateway = world.gateway();
    while (world.now() < 26 * HOUR) {
      gateway.send(AT_ONCE, Demand.of(2000).per(Limits.SYSTEM, "billing"));
      world.runFor(20_000);
    }
    assertThat(world.requests).allMatch(Request::wasSent);
    var redis = SuppliedTimeRedis.commands();
    List<byte[]> keys = world.keys().stream().map(key -> key.getBytes(UTF_8)).toList();
    assertThat(keys).hasSize(4);
    for (byte[] key : keys) {
      assertThat(redis.memoryUsage(key)).as(new String(key, UTF_8)).isLessThan(100_000);
    }
  }
}
