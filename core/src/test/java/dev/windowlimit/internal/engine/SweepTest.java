package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.redis.SuppliedTimeRedis;
import dev.windowlimit.policy.Demand;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keys have no time to live, and go away all the same. */
class SweepTest {

  private static final double MINUTE = 60_000;

  private static World worldOfAllKinds() {
    return new World(
        named("main", "10/1m").paced().build(),
        named("system", "10/1m").per(SYSTEM).build(),
        named("phone", "1/2m").per(Limit.RECIPIENT).build());
  }

  private static Demand to(String name) {
    return Demand.to(List.of(name)).per(SYSTEM, name);
  }

  /** A gateway that has other channels, or none. */
  private static void startStranger(World world) {
    world.gateway().keepingHouse().registry.configure(List.of());
  }

  @Test
  void noKeyCanBeEvictedForItsTimeToLive() {
    World world = worldOfAllKinds();
    world.gateway().keepingHouse().send(AT_ONCE, to("anna"));
    world.runFor(MINUTE);

    assertThat(world.keys())
        .hasSize(6)
        .allMatch(key -> SuppliedTimeRedis.commands().pttl(key.getBytes(UTF_8)) == -1);
  }

  @Test
  void anIdleChannelLeavesNothingAndThatIsNoLoss() {
    World world = worldOfAllKinds();
    List<Boolean> losses = new ArrayList<>();
    Gateway gateway =
        world.gateway(
            new LimiterListener() {
              @Override
              public void historyLost(boolean restorable) {
                losses.add(restorable);
              }
            });
    gateway.keepingHouse().send(AT_ONCE, to("anna"));

    world.runFor(7 * MINUTE);

    assertThat(world.keys()).isEmpty();
    assertThat(gateway.send(AT_ONCE, to("anna")).wasSent()).isTrue();
    assertThat(losses).isEmpty();
  }

  @Test
  void anyGatewayRemovesTheKeysOfOneThatHasDied() {
    World world = worldOfAllKinds();
    Gateway dying = world.gateway().keepingHouse();
    dying.send(AT_ONCE, to("anna"));
    dying.limiter().rehearse(AT_ONCE, to("anna"));
    world.runFor(1000);
    dying.link = Link.DEAD;
    startStranger(world);

    world.runUntil(2 * MINUTE);
    assertThat(world.histories()).hasSize(4);
    world.runUntil(5 * MINUTE);
    assertThat(world.keys()).isEmpty();
  }

  @Test
  void aJobThatSendsOnceAndExitsLeavesNothingForEver() {
    World world = worldOfAllKinds();
    Gateway job = world.gateway().keepingHouse();
    job.limiter().rehearse(AT_ONCE, to("anna"));
    job.registry.drain().subscribe();
    job.link = Link.DEAD;
    startStranger(world);

    world.runFor(5 * MINUTE);

    assertThat(world.keys()).isEmpty();
  }

  @Test
  void theKeysOfALimitThatWasRemovedGoWhileItsChannelStaysInUse() {
    World world = worldOfAllKinds();
    Gateway gateway = world.gateway().keepingHouse();
    gateway.send(AT_ONCE, to("anna"));
    gateway.configure(named("other", "10/1s").build());
    while (world.now() < 4 * MINUTE) {
      gateway.send(1);
      world.runFor(10_000);
    }

    assertThat(world.keys())
        .map(key -> key.substring(key.lastIndexOf(':') + 1))
        .containsExactlyInAnyOrder("channels", "state", "other");
  }

  @Test
  void aPauseOutlastsTheWindows() {
    World world = new World(limit("10/1s"));
    Gateway pausing = world.gateway().keepingHouse();
    pausing.limiter().pause(Duration.ofMinutes(10)).join();
    world.runFor(1000);
    pausing.link = Link.DEAD;
    startStranger(world);

    world.runUntil(9 * MINUTE);

    assertThat(world.gateway().send(1).refusal.detail()).contains("paused");
  }

  /** Each name is used once, and tried again just before its window ends. */
  @ParameterizedTest
  @ValueSource(strings = {SYSTEM, Limit.RECIPIENT})
  void historiesHoldThroughEveryTurnOfTheirStoreAndDoNotPileUp(String per) {
    World world = new World(named("main", "1/2m").per(per).build());
    Gateway gateway = world.gateway().keepingHouse();
    for (int i = 0; i < 240; i++) {
      assertThat(gateway.send(AT_ONCE, to("n" + i)).wasSent()).isTrue();
      if (i >= 24) {
        assertThat(gateway.send(AT_ONCE, to("n" + (i - 24))).wasSent()).isFalse();
      }
      world.runFor(4999);
    }

    assertThat(world.histories()).hasSizeBetween(24, 2 * (120 + 60 + 40) / 5);
  }

  @Test
  void roomThatIsGivenBackIsNotTakenAgainByTheOlderSide() {
    World world = new World(named("main", "1/2m").per(Limit.RECIPIENT).build());
    Gateway gateway = world.gateway().keepingHouse();
    gateway.send(AT_ONCE, to("first"));
    world.runUntil(2.9 * MINUTE);
    gateway.sendDelay = Double.NaN;
    var unused = gateway.send(AT_ONCE, to("anna")).permit;
    world.runUntil(4 * MINUTE);

    unused.abandon();
    world.runFor(100);

    assertThat(world.histories().keySet()).anyMatch(key -> key.contains("recipients-1:1:"));
    assertThat(gateway.send(AT_ONCE, to("anna")).permit).isNotNull();
  }
}
