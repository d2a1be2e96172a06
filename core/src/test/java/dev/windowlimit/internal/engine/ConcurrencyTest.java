package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The cap on requests that are open at the provider. */
class ConcurrencyTest {

  private World world;
  private int open;
  private int mostOpen;

  private List<Gateway> start(int maxConcurrent, double replyMillis) {
    world = new World(World.channel(limit("100000/1s")).withMaxConcurrent(maxConcurrent));
    List<Gateway> gateways = Traffic.gateways(world, 2);
    gateways.forEach(gateway -> gateway.provider = request -> send(request, replyMillis));
    world.runFor(5);
    return gateways;
  }

  private void send(Request request, double replyMillis) {
    assertThat(request.permit.begin()).isTrue();
    request.sentAt = world.now();
    mostOpen = Math.max(mostOpen, ++open);
    world.after(
        replyMillis,
        () -> {
          open--;
          request.permit.accepted();
        });
  }

  @Test
  void twoBacklogsKeepTheSlotsBusyAndAnUrgentRequestGetsTheNext() {
    List<Gateway> gateways = start(10, 100);
    while (world.now() < 3000) {
      gateways.forEach(gateway -> gateway.send(waiting(20_000), Demand.of(1)));
      world.runFor(7);
    }
    for (int i = 0; i < 10; i++) {
      Request urgent =
          gateways.get(i % 2).send(waiting(1000).withPriority(Priority.HIGH), Demand.of(1));
      world.runFor(237);
      assertThat(urgent.wasSent()).isTrue();
      assertThat(world.sentBetween(urgent.arrival + 5, urgent.sentAt - 10)).isZero();
    }

    assertThat(mostOpen).isEqualTo(10);
    assertThat(world.sentBetween(0, 5000)).isGreaterThanOrEqualTo(5 * 85);
  }

  @Test
  void aRequestThatMayNotWaitIsRefusedAtOnceAndSpendsNothing() {
    List<Gateway> gateways = start(2, 500);
    gateways.get(0).sendMany(2, AT_ONCE);
    world.runFor(10);

    Request third = gateways.get(1).send(1);
    Request brief = gateways.get(1).send(waiting(200), Demand.of(1));
    world.runFor(300);

    assertThat(third.waited()).isLessThan(1);
    assertThat(List.of(third, brief))
        .allSatisfy(each -> assertThat(each.refusal.limits()).containsExactly("max-concurrent"));
    var status = gateways.get(1).limiter().status();
    world.runFor(5);
    assertThat(status.join().open()).isEqualTo(2);
    assertThat(status.join().used()).containsEntry("main", 2L);
  }

  @ParameterizedTest
  @EnumSource
  void aSlotComesBackHoweverItsSendEnds(Fate fate) {
    List<Gateway> gateways = start(1, 100);
    gateways.get(0).provider =
        request -> {
          assertThat(fate == Fate.ABANDONED || request.permit.begin()).isTrue();
          world.after(50, () -> fate.befall(request.permit));
        };
    gateways.get(0).send(1);
    world.runFor(5);

    Request next = gateways.get(1).send(waiting(1000), Demand.of(1));
    world.runFor(1000);

    assertThat(next.waited()).isBetween(45.0, 55.0);
  }

  @Test
  void aSlotIsKeptForAsLongAsItsReplyTakes() {
    List<Gateway> gateways = start(1, 60_000);
    gateways.get(0).send(1);
    world.runFor(5);

    Request next = gateways.get(1).send(waiting(90_000), Demand.of(1));
    world.runFor(61_000);

    assertThat(next.sentAt).isBetween(60_000.0, 60_050.0);
  }

  @Test
  void theSlotsOfADeadGatewayComeBackWithTheEndOfItsLease() {
    List<Gateway> gateways = start(3, 60_000);
    gateways.get(0).sendMany(3, AT_ONCE);
    world.runFor(5);
    gateways.get(0).link = Link.DEAD;

    List<Request> next = gateways.get(1).sendMany(3, waiting(20_000));

    world.runUntil(11_900);
    assertThat(sent(next)).isZero();
    world.runUntil(12_100);
    assertThat(sent(next)).isEqualTo(3);
  }

  @Test
  void slotsAreStillCountedAfterRedisHasLostThem() {
    List<Gateway> gateways = start(2, 5000);
    gateways.get(0).sendMany(2, AT_ONCE);
    world.runFor(100);
    world.loseHistory();

    gateways.get(1).sendMany(2, waiting(9000));
    world.runFor(6000);

    assertThat(sent(world.requests)).isEqualTo(4);
    assertThat(mostOpen).isEqualTo(2);
  }

  @Test
  void aChannelNeedsNoOtherLimit() {
    world = new World(World.channel().withMaxConcurrent(2));
    Gateway gateway = world.gateway();
    gateway.provider = request -> send(request, 100);

    List<Request> requests = gateway.sendMany(10, waiting(1000));
    world.runFor(1000);

    assertThat(requests).allMatch(Request::wasSent);
    assertThat(mostOpen).isEqualTo(2);
  }
}
