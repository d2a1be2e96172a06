package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static dev.windowlimit.internal.engine.World.waiting;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.redis.SuppliedTimeRedis;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.policy.WhenRedisFails;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Gateways that stall or die, and a Redis that fails, in virtual time. */
class FailureTest {

  private static final Demand ONE = Demand.of(1).per(Limits.SYSTEM, "shop");

  static List<Limit> sharedAndOwn() {
    return List.of(limit("10/1s"), named("main", "10/1s").per(Limits.SYSTEM).build());
  }

  private static void keepSending(World world, Gateway gateway, double until) {
    while (world.now() < until) {
      gateway.send(AT_ONCE, ONE);
      world.runFor(20);
    }
  }

  @ParameterizedTest
  @MethodSource("sharedAndOwn")
  void permitsOfAGatewayThatStallsAndThenDiesStayCounted(Limit limit) {
    World world = new World(limit);
    Gateway stalling = world.gateway();
    stalling.sendDelay = 10_000;
    stalling.sendMany(6, AT_ONCE, ONE);
    stalling.link = Link.DEAD;
    keepSending(world, world.gateway(), 16_000);

    assertThat(world.worstWindow(1010)).isEqualTo(10);
    assertThat(world.sentBetween(2000, 3020)).isEqualTo(4);
    assertThat(world.sentBetween(14_000, 15_040)).isGreaterThanOrEqualTo(10);
  }

  @Test
  void aDeadGatewaysBacklogHoldsNobodyUp() {
    World world = new World(limit("10/1s"));
    Gateway dying = world.gateway();
    dying.sendMany(100, waiting(20_000));
    world.runFor(100);
    dying.link = Link.DEAD;
    world.runUntil(1020);
    assertThat(world.gateway().send(10).wasSent()).isTrue();
  }

  @ParameterizedTest
  @MethodSource("sharedAndOwn")
  void aCallWhoseRepliesAreLostChargesNothingThatWasNotSent(Limit limit) {
    World world = new World(limit);
    Gateway gateway = world.gateway();
    gateway.sendMany(3, AT_ONCE, ONE);
    gateway.link = Link.LOSES_REPLIES;
    Request lost = gateway.send(AT_ONCE, Demand.of(4).per(Limits.SYSTEM, "shop"));
    world.runFor(500);
    gateway.link = Link.UP;
    world.runUntil(800);

    assertThat(lost.refusal.reason()).isEqualTo(Reason.UNAVAILABLE);
    assertThat(sent(gateway.sendMany(10, AT_ONCE, ONE))).isEqualTo(7);
  }

  @Test
  void aWaiterOutlastsAShortOutageAndOthersGet503InTime() {
    World world = new World(limit("10/1s"));
    Gateway gateway = world.gateway();
    gateway.link = Link.DOWN;
    Request hasty = gateway.send(1);
    Request brief = gateway.send(waiting(1000), ONE);
    Request patient = gateway.send(waiting(5000), ONE);
    world.runFor(2000);
    assertThat(hasty.waited()).isEqualTo(250);
    assertThat(brief.waited()).isEqualTo(1000);
    assertThat(brief.refusal.reason()).isEqualTo(Reason.UNAVAILABLE);
    assertThat(gateway.send(1).waited()).isZero();

    gateway.link = Link.UP;
    world.runFor(400);
    assertThat(patient.wasSent()).isTrue();
  }

  @Test
  void whileRedisIsAwayARouteMayAllowAllOrKeepALocalRate() {
    World world = new World(limit("10/1s"));
    Gateway gateway = world.gateway();
    gateway.link = Link.DOWN;
    List<Request> allowed =
        gateway.sendMany(50, AT_ONCE.withWhenRedisFails(new WhenRedisFails.Allow()));
    world.runFor(300);
    Sender local =
        waiting(1500).withWhenRedisFails(new WhenRedisFails.LocalRate(Rate.parse("3/1s")));
    List<Request> limited = gateway.sendMany(10, local);
    world.runFor(2000);

    assertThat(allowed).allMatch(Request::wasSent);
    assertThat(limited.subList(0, 6)).allMatch(Request::wasSent);
    assertThat(limited.subList(6, 10)).allMatch(r -> r.refusal.reason() == Reason.QUOTA_EXCEEDED);
    assertThat(world.worstWindow(1000, limited::contains)).isEqualTo(3);
  }

  @ParameterizedTest
  @MethodSource("sharedAndOwn")
  void lostHistoryClosesAShortWindowOnce(Limit limit) {
    World world = new World(limit);
    Gateway first = world.gateway();
    Gateway second = world.gateway();
    first.sendMany(10, AT_ONCE, ONE);
    world.runFor(200);
    world.loseHistory();
    assertThat(first.send(AT_ONCE, ONE).refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);
    world.runFor(700);
    keepSending(world, second, 1500);

    assertThat(world.worstWindow(1010)).isEqualTo(10);
    assertThat(sent(world.requests)).isEqualTo(20);
  }

  @Test
  void aReplicaThatMissedTheLastCallsIsNoticedWithoutItsId() {
    World world = new World(limit("10/1s"));
    Gateway gateway = world.gateway();
    byte[] state = world.keys().get(0).getBytes(UTF_8);
    byte[] replicated = SuppliedTimeRedis.commands().dump(state);
    gateway.send(10);
    world.runFor(200);
    world.loseHistory();
    SuppliedTimeRedis.commands().restore(state, 60_000, replicated);
    assertThat(gateway.send(1).refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);
  }

  @Test
  void aResetThatFailedIsNotCarriedOutLater() {
    World world = new World(limit("10/1h"));
    Gateway gateway = world.gateway();
    gateway.send(10);
    world.runFor(100);
    gateway.link = Link.DOWN;
    var inFlight = gateway.limiter().reset();
    world.runFor(300);
    var duringOutage = gateway.limiter().reset();
    gateway.link = Link.UP;
    world.runFor(1000);

    assertThat(inFlight).isCompletedExceptionally();
    assertThat(duringOutage).isCompletedExceptionally();
    assertThat(gateway.send(1).refusal.reason()).isEqualTo(Reason.QUOTA_EXCEEDED);
  }

  @Test
  void anIdleChannelWhoseKeysHaveExpiredIsNotClosed() {
    World world = new World(limit("10/1s"));
    Gateway gateway = world.gateway();
    gateway.send(10);
    world.runFor(80_000);
    world.loseHistory();
    assertThat(gateway.send(10).wasSent()).isTrue();
  }

  @ParameterizedTest
  @MethodSource("sharedAndOwn")
  void aClockThatStepsBackNeitherOpensNorFreezesTheWindow(Limit limit) {
    World world = new World(limit);
    Gateway gateway = world.gateway();
    keepSending(world, gateway, 1500);
    world.redisClockOffset = -3_600_000;
    keepSending(world, gateway, 5000);

    assertThat(world.worstWindow(1010)).isEqualTo(10);
    assertThat(sent(world.requests)).isEqualTo(50);
  }
}
