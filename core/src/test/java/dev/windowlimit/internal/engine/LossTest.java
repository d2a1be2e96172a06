package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.redis.SuppliedTimeRedis;
import dev.windowlimit.policy.Demand;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A Redis that loses its keys, or goes back to older ones, under running gateways. */
class LossTest {

  private static final double REOPENED = 2100;

  /** For each loss, whether it was restorable. */
  private final List<Boolean> losses = new ArrayList<>();

  static List<Limit> longWindows() {
    return List.of(limit("100/1h"), named("main", "100/1d").zone("UTC").build());
  }

  private Gateway gateway(World world) {
    return world.gateway(
        new LimiterListener() {
          @Override
          public void historyLost(boolean restorable) {
            losses.add(restorable);
          }
        });
  }

  private static void sendSpaced(World world, Gateway gateway, int... amounts) {
    for (int amount : amounts) {
      assertThat(gateway.send(amount).wasSent()).isTrue();
      world.runFor(5000);
    }
  }

  private static long used(Gateway gateway) {
    return gateway.limiter().status().join().used().get("main");
  }

  private static Runnable replicaOf(World world) {
    var redis = SuppliedTimeRedis.commands();
    Map<String, byte[]> dumps = new HashMap<>();
    world.keys().forEach(key -> dumps.put(key, redis.dump(key.getBytes(UTF_8))));
    return () -> {
      world.loseHistory();
      dumps.forEach((key, dump) -> redis.restore(key.getBytes(UTF_8), 0, dump));
    };
  }

  private static void evict(World world, Predicate<String> which) {
    List<String> keys = world.keys().stream().filter(which).toList();
    assertThat(keys).isNotEmpty();
    keys.forEach(key -> SuppliedTimeRedis.commands().del(key.getBytes(UTF_8)));
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void aQuotaThatIsUsedUpStaysSo(Limit limit) {
    World world = new World(limit);
    Gateway gateway = gateway(world);
    sendSpaced(world, gateway, 30, 70);
    world.runFor(60_000);
    assertThat(losses).isEmpty();

    world.loseHistory();

    assertThat(gateway.send(1).wasSent()).isFalse();
    world.runFor(REOPENED);
    assertThat(world.gateway().send(1).refusal.limits()).containsExactly("main");
    assertThat(used(gateway)).isEqualTo(100);
    assertThat(losses).containsExactly(true);
  }

  @Test
  void whatIsWrittenBackLeavesAtItsOwnTime() {
    World world = new World(limit("100/1m"));
    Gateway gateway = gateway(world);
    sendSpaced(world, gateway, 30, 70);
    world.loseHistory();
    assertThat(used(gateway)).isEqualTo(100);

    world.runUntil(59_900);
    assertThat(used(gateway)).isEqualTo(100);
    world.runUntil(60_200);
    assertThat(used(gateway)).isEqualTo(70);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void aLaterCopyAddsOnlyWhatAnEarlierOneLackedAndKeepsNewSends(Limit limit) {
    World world = new World(limit);
    Gateway stale = gateway(world);
    Gateway informed = gateway(world);
    Gateway alsoInformed = gateway(world);
    sendSpaced(world, stale, 10, 10);
    sendSpaced(world, informed, 15, 15);
    used(alsoInformed);
    world.loseHistory();

    assertThat(used(stale)).isEqualTo(20);
    world.runFor(REOPENED);
    sendSpaced(world, stale, 7);

    assertThat(used(informed)).isEqualTo(57);
    assertThat(used(alsoInformed)).isEqualTo(57);
    assertThat(used(stale)).isEqualTo(57);
    assertThat(losses).containsExactly(true, true);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void anEarlierCopyTakesNothingAway(Limit limit) {
    World world = new World(limit);
    Gateway stale = gateway(world);
    Gateway informed = gateway(world);
    sendSpaced(world, stale, 10);
    sendSpaced(world, informed, 15);
    world.loseHistory();

    assertThat(used(informed)).isEqualTo(25);
    assertThat(used(stale)).isEqualTo(25);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void anEarlierCopyTakesNothingAwayAfterTheClockHasSteppedBack(Limit limit) {
    World world = new World(limit);
    Gateway stale = gateway(world);
    Gateway informed = gateway(world);
    world.runFor(60_000);
    used(stale);
    world.redisClockOffset = -2000;
    sendSpaced(world, stale, 10);
    sendSpaced(world, informed, 15);
    world.loseHistory();

    assertThat(used(informed)).isEqualTo(25);
    assertThat(used(stale)).isEqualTo(25);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void whatALaggingReplicaMissedComesBackOnce(Limit limit) {
    World world = new World(limit);
    Gateway first = gateway(world);
    Gateway second = gateway(world);
    sendSpaced(world, first, 10, 10);
    Runnable failOver = replicaOf(world);
    sendSpaced(world, first, 5);
    sendSpaced(world, second, 8);

    failOver.run();

    assertThat(used(first)).isEqualTo(25);
    assertThat(used(second)).isEqualTo(33);
    assertThat(used(first)).isEqualTo(33);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void nothingComesBackTwiceIfAGatewayWithoutTheLimitCallsFirst(Limit limit) {
    Limit other = named("other", "100/1s").build();
    World world = new World(other);
    Gateway without = gateway(world);
    world.startWith(other, limit);
    Gateway with = gateway(world);
    sendSpaced(world, with, 10, 10);
    Runnable failOver = replicaOf(world);
    sendSpaced(world, with, 5);
    without.limiter().status().join();

    failOver.run();
    without.limiter().status().join();

    assertThat(used(with)).isEqualTo(25);
  }

  @Test
  void aQuotaComesBackAlsoIfTheFirstReleaseReachesTheEmptyServerFirst() {
    World world = new World(limit("100/1h"));
    Gateway gateway = gateway(world);
    sendSpaced(world, gateway, 30, 60);
    world.loseHistory();
    sendSpaced(world, world.gateway(), 3);
    // That release leaves the same behind, less these fields.
    String state = world.prefix + ":v1:{sms}:state";
    var redis = SuppliedTimeRedis.commands();
    redis.hkeys(state.getBytes(UTF_8)).stream()
        .filter(field -> new String(field, UTF_8).matches("v2|life:.*|inherited:.*"))
        .forEach(field -> redis.hdel(state.getBytes(UTF_8), field));

    assertThat(used(gateway)).isEqualTo(93);
    assertThat(losses).containsExactly(true);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void oneKeyThatIsEvictedIsNoticed(Limit limit) {
    World world = new World(limit);
    Gateway gateway = gateway(world);
    sendSpaced(world, gateway, 10, 20);

    evict(world, key -> key.endsWith(":log:main"));
    assertThat(used(gateway)).isEqualTo(30);
    evict(world, key -> key.endsWith(":state"));
    assertThat(used(gateway)).isEqualTo(30);

    assertThat(losses).containsExactly(true);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void aResetIsNotUndoneWhoeverComesFirst(Limit limit) {
    for (boolean unawareFirst : new boolean[] {true, false}) {
      World world = new World(limit);
      Gateway unaware = gateway(world);
      Gateway resetting = gateway(world);
      sendSpaced(world, unaware, 60, 40);
      resetting.limiter().reset().join();
      sendSpaced(world, resetting, 3);
      world.loseHistory();

      (unawareFirst ? List.of(unaware, resetting) : List.of(resetting, unaware))
          .forEach(LossTest::used);

      assertThat(used(unaware)).isEqualTo(3);
    }
  }

  @Test
  void aResetOfLongAgoDoesNotKeepACopyOut() {
    World world = new World(limit("100/1m"));
    Gateway idle = gateway(world).keepingHouse();
    idle.limiter().reset().join();
    world.runFor(300_000);
    assertThat(world.keys()).isEmpty();
    Gateway busy = gateway(world);
    sendSpaced(world, busy, 40);
    world.loseHistory();

    used(idle);

    assertThat(used(busy)).isEqualTo(40);
  }

  @ParameterizedTest
  @MethodSource("longWindows")
  void aResetIsNoLoss(Limit limit) {
    World world = new World(limit);
    Gateway other = gateway(world);
    sendSpaced(world, other, 100);

    gateway(world).limiter().reset().join();

    assertThat(other.send(100).wasSent()).isTrue();
    assertThat(losses).isEmpty();
  }

  @Test
  void aLimitThatIsRemovedAndBroughtBackIsNoLoss() {
    Limit other = named("other", "100/1h").build();
    World world = new World(limit("100/1m"), other);
    Gateway gateway = gateway(world).keepingHouse();
    sendSpaced(world, gateway, 10);
    gateway.configure(other);
    world.runFor(180_000);

    gateway.configure(limit("100/1h"), other);

    assertThat(gateway.send(1).wasSent()).isTrue();
    assertThat(losses).isEmpty();
  }

  @Test
  void aPauseComesBackUnlessItWasEnded() {
    for (boolean unawareFirst : new boolean[] {true, false}) {
      World world = new World(limit("10/1s"));
      Gateway unaware = gateway(world);
      Gateway resuming = gateway(world);
      unaware.limiter().pause(Duration.ofHours(1)).join();
      world.runFor(60_000);
      world.loseHistory();
      assertThat(unaware.limiter().status().join().pausedFor().toMinutes()).isBetween(58L, 59L);

      resuming.limiter().resume().join();
      world.runFor(5000);
      world.loseHistory();
      (unawareFirst ? List.of(unaware, resuming) : List.of(resuming, unaware))
          .forEach(LossTest::used);

      assertThat(unaware.limiter().status().join().pausedFor()).isZero();
    }
  }

  @Test
  void aGatewayThatWasCutOffDoesNotBringBackAPauseThatWasEnded() {
    World world = new World(limit("10/1s"));
    Gateway cutOff = gateway(world);
    cutOff.limiter().pause(Duration.ofHours(1)).join();
    gateway(world).keepingHouse().limiter().resume().join();

    world.runFor(300_000);

    assertThat(cutOff.send(1).wasSent()).isTrue();
    assertThat(losses).isEmpty();
  }

  @Test
  void anIdleGatewayWritesBackBeforeTheChannelOpensAgain() {
    World world = new World(limit("100/1h"));
    Gateway stale = gateway(world);
    sendSpaced(world, stale, 1);
    sendSpaced(world, gateway(world).keepingHouse(), 99);
    world.loseHistory();

    while (world.now() < 20_000) {
      assertThat(stale.send(1).wasSent()).isFalse();
      world.runFor(50);
    }
  }

  @Test
  void aLossIsReportedAlsoIfTheReplyThatTellsOfItIsLost() {
    World world = new World(limit("100/1h"));
    Gateway gateway = gateway(world);
    sendSpaced(world, gateway, 40);
    world.loseHistory();
    gateway.tamper =
        reply -> {
          gateway.link = reply.length == 1 ? Link.LOSES_REPLIES : Link.UP;
          return reply;
        };
    gateway.send(1);
    world.runFor(300);
    gateway.link = Link.UP;
    world.runFor(1000);

    assertThat(used(gateway)).isEqualTo(40);
    assertThat(losses).containsExactly(true);
  }

  private static World worldOfCaps() {
    return new World(named("phone", "1/1h").per(Limit.RECIPIENT).build());
  }

  private static Demand campaign() {
    return Demand.to(IntStream.range(0, 300).mapToObj(i -> "r" + i).toList());
  }

  @Test
  void lostHistoriesAreReportedAsSuch() {
    World world = worldOfCaps();
    Gateway gateway = gateway(world).keepingHouse();
    gateway.send(AT_ONCE, campaign());
    world.runFor(100_000);
    assertThat(losses).isEmpty();

    world.loseHistory();
    world.runFor(100_000);

    assertThat(losses).containsExactly(false);
  }

  @Test
  void historiesThatALaggingReplicaMissedAreReported() {
    World world = worldOfCaps();
    Gateway gateway = gateway(world);
    gateway.send(AT_ONCE, Demand.to(List.of("early")));
    world.runFor(1000);
    Runnable failOver = replicaOf(world);
    gateway.send(AT_ONCE, campaign());

    failOver.run();

    assertThat(sent(gateway.sendMany(1, AT_ONCE, Demand.to(List.of("early"))))).isZero();
    assertThat(losses).containsExactly(false);
  }

  @Test
  void aLaggingReplicaIsReportedAlsoAfterAWindowWasShortened() {
    World world = worldOfCaps();
    Gateway gateway = gateway(world);
    gateway.send(AT_ONCE, Demand.to(List.of("early")));
    gateway.configure(named("phone", "1/10m").per(Limit.RECIPIENT).build());
    world.runFor(1000);
    Runnable failOver = replicaOf(world);
    gateway.send(AT_ONCE, campaign());
    world.runFor(1000);
    assertThat(losses).isEmpty();

    failOver.run();
    gateway.limiter().status().join();

    assertThat(losses).containsExactly(false);
  }

  @Test
  void historiesAreMissedForAsLongAsALengthenedWindowKeepsThem() {
    World world = new World(named("phone", "1/1m").per(Limit.RECIPIENT).build());
    Gateway gateway = gateway(world).keepingHouse();
    gateway.send(AT_ONCE, campaign());
    world.runFor(1000);
    gateway.configure(named("phone", "1/1h").per(Limit.RECIPIENT).build());
    world.runFor(100_000);
    assertThat(losses).isEmpty();

    world.loseHistory();
    world.runFor(2000);

    assertThat(losses).containsExactly(false);
  }

  @Test
  void historiesThatSurviveAreNoLossIfAGatewayWithoutCapsCallsFirst() {
    World world = worldOfCaps();
    Gateway capping = gateway(world);
    world.startWith(limit("10/1s"));
    Gateway other = gateway(world);
    capping.send(AT_ONCE, campaign());
    Runnable failOver = replicaOf(world);
    other.limiter().status().join();

    failOver.run();
    other.limiter().status().join();
    capping.limiter().status().join();

    assertThat(losses).isEmpty();
  }

  @Test
  void aFewEvictedHistoriesAreReportedOnce() {
    World world = worldOfCaps();
    gateway(world).keepingHouse().send(AT_ONCE, campaign());
    String shard =
        world.keys().stream().filter(key -> key.contains(":per:")).findAny().orElseThrow();

    evict(world, shard::equals);
    world.runFor(100_000);

    assertThat(losses).containsExactly(false);
  }
}
