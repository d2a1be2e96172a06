package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Waiting for shared windows: order, priority, honesty and pauses. */
class QueueTest {

  private static final Sender BULK = waiting(20_000).withPriority(Priority.LOW);
  private static final Sender URGENT = waiting(2000).withPriority(Priority.HIGH);

  @ParameterizedTest
  @CsvSource({"200", "700", "1500", "5000"})
  void aQueueUsesTheLimitAndNoMore(int n) {
    World world = World.withMargin(limit(n + "/1s"));
    Traffic.offer(world, 2, 1.5 * n, 4000, random -> Demand.of(1), waiting(1500));
    assertThat(world.worstWindow(1010)).isEqualTo(n);
    assertThat(Traffic.shareUsed(world, n)).isGreaterThan(0.97);
    assertThat(world.requests).allMatch(request -> request.waited() <= 1501);
  }

  @ParameterizedTest
  @CsvSource({"1, 400", "20, 40", "200, 4"})
  void nobodyPassesAnEarlierRequestOnAnotherGateway(int largestBatch, int perSecond) {
    World world = World.withMargin(limit("200/1s"));
    Traffic.offer(
        world,
        3,
        perSecond,
        8000,
        random -> Demand.of(1 + random.nextInt(largestBatch)),
        waiting(5000));

    List<Request> sends = world.requests.stream().filter(Request::wasSent).toList();
    assertThat(sends).anyMatch(request -> request.waited() > 3000);
    for (Request early : sends) {
      assertThat(sends)
          .noneMatch(
              late -> late.arrival > early.arrival + 100 && late.sentAt < early.sentAt - 100);
    }
    assertThat(world.worstWindow(1010)).isLessThanOrEqualTo(200);
  }

  @Test
  void aLargeBatchIsNotStarvedBySingleMessagesElsewhere() {
    World world = new World(limit("1000/1s"));
    Gateway singles = world.gateway();
    Gateway batches = world.gateway();
    Request batch = null;
    for (int i = 0; i < 600; i++) {
      singles.send(1);
      batch = i == 200 ? batches.send(waiting(3000), Demand.of(1000)) : batch;
      world.runFor(5);
    }
    assertThat(batch.wasSent()).isTrue();
    assertThat(batch.waited()).isLessThan(1200);
  }

  @Test
  void aRequestThatTheBacklogRulesOutIsRefusedAtOnce() {
    World world = new World(limit("10/1s"));
    Gateway first = world.gateway();
    Gateway second = world.gateway();
    first.sendMany(30, waiting(2500));
    world.runFor(50);

    Request late = second.send(waiting(2500), Demand.of(1));
    assertThat(late.waited()).isZero();
    assertThat(late.refusal.retryAfter())
        .isBetween(Duration.ofMillis(2950), Duration.ofMillis(3050));
    world.runFor(2500);
    assertThat(sent(world.requests)).isEqualTo(30);
  }

  @Test
  void bulkThatUrgentMessagesPushPastItsTimeIsRefusedWithoutWaitingItOut() {
    World world = new World(limit("10/1s"));
    Gateway first = world.gateway();
    Gateway second = world.gateway();
    Sender bulk = waiting(4500).withPriority(Priority.LOW);
    first.sendMany(40, bulk);
    world.runFor(100);
    List<Request> last = second.sendMany(10, bulk);
    world.runFor(200);
    assertThat(last).allMatch(Request::isWaiting);

    first.sendMany(10, URGENT);
    world.runFor(250);
    assertThat(last).allMatch(request -> request.refusal != null);
    world.runFor(5000);
    assertThat(sent(world.requests)).isEqualTo(50);
  }

  @Test
  void callersThatHangUpSpendNothing() {
    World world = new World(limit("10/1s"));
    Gateway gateway = world.gateway();
    gateway.send(10);
    List<Request> leaving = gateway.sendMany(20, waiting(5000));
    Request staying = gateway.send(waiting(5000), Demand.of(1));
    world.runFor(500);
    leaving.forEach(request -> request.caller.dispose());
    world.runUntil(1020);

    assertThat(sent(leaving)).isZero();
    assertThat(staying.wasSent()).isTrue();
    world.runUntil(2040);
    assertThat(sent(gateway.sendMany(11, AT_ONCE))).isEqualTo(10);
  }

  @Test
  void aPermitGrantedAsItsCallerHangsUpGoesBack() {
    World world = new World(limit("10/1m"));
    Gateway gateway = world.gateway();
    gateway.oneWay = 5;
    Request leaving = gateway.send(10);
    world.runFor(7);
    leaving.caller.dispose();
    world.runFor(30);
    Request next = gateway.send(10);
    world.runFor(30);
    assertThat(leaving.wasSent()).isFalse();
    assertThat(next.wasSent()).isTrue();
  }

  @Test
  void urgentMessagesUseTheReserveWithoutWaitingForBulk() {
    World world = World.withMargin(named("second", "200/1s").reserve(20).build());
    List<Gateway> gateways = Traffic.gateways(world, 2);
    List<Request> bulk = gateways.get(0).sendMany(1000, BULK);
    List<Request> codes = new ArrayList<>();
    while (world.now() < 7000) {
      codes.add(gateways.get(1).send(URGENT, Demand.of(1)));
      world.runFor(60);
    }
    assertThat(codes).allMatch(code -> code.wasSent() && code.waited() < 1);
    assertThat(sent(bulk)).isEqualTo(1000);
    assertThat(world.worstWindow(1010)).isBetween(180L, 200L);
    assertThat(world.worstWindow(1010, bulk::contains)).isLessThanOrEqualTo(180);
  }

  @Test
  void withNoReserveAnUrgentMessageTakesTheNextRoom() {
    World world = new World(limit("10/1s"));
    List<Gateway> gateways = Traffic.gateways(world, 2);
    gateways.get(0).sendMany(100, BULK);
    world.runUntil(1005);
    Request code = gateways.get(1).send(URGENT, Demand.of(1));
    world.runUntil(1030);
    assertThat(code.wasSent()).isTrue();
    assertThat(sent(world.requests)).isEqualTo(20);
  }

  @Test
  void whenTheQueueIsFullLowerPriorityGivesWay() {
    World world = new World(World.channel(null, 3, limit("10/1s")));
    Gateway gateway = world.gateway();
    gateway.send(10);
    List<Request> bulk = gateway.sendMany(4, BULK);
    assertThat(bulk.get(3).refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);

    Request code = gateway.send(URGENT, Demand.of(1));
    assertThat(bulk.get(2).refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);
    world.runFor(1100);
    assertThat(List.of(code, bulk.get(0), bulk.get(1))).allMatch(Request::wasSent);
  }

  @Test
  void callsDoNotGrowWithTheNumberOfWaiters() {
    assertThat(callsInThreeSeconds(10_000)).isLessThanOrEqualTo(callsInThreeSeconds(100) + 3);
  }

  private static int callsInThreeSeconds(int waiters) {
    World world = new World(limit("20/1s"));
    Gateway gateway = world.gateway();
    gateway.sendMany(waiters, waiting(3_600_000));
    world.runFor(100);
    int before = gateway.calls;
    world.runFor(3000);
    return gateway.calls - before;
  }

  @ParameterizedTest
  @CsvSource({"10, 0.2", "1500, 0.2", "500, 10"})
  void pacingSpreadsABurstOverTheWindow(int n, double oneWay) {
    World world = World.withMargin(named("second", n + "/1s").paced().build());
    List<Gateway> gateways = Traffic.gateways(world, 2);
    gateways.forEach(gateway -> gateway.oneWay = oneWay);
    gateways.forEach(gateway -> gateway.sendMany(2 * n, waiting(10_000)));
    world.runFor(5000);

    assertThat(sent(world.requests)).isEqualTo(4L * n);
    assertThat(world.worstWindow(1010)).isLessThanOrEqualTo(n);
    assertThat(world.worstWindow(200)).isLessThanOrEqualTo(n / 4 + 1);
  }

  @Test
  void aPauseHoldsEveryGatewaysWaitersAndRefusesThoseWhoCannotOutlastIt() {
    World world = new World(limit("10/1s"));
    Gateway first = world.gateway();
    Gateway second = world.gateway();
    first.send(10);
    Request hasty = second.send(waiting(2000), Demand.of(1));
    Request patient = second.send(waiting(9000), Demand.of(1));
    first.limiter().pause(Duration.ofSeconds(5));
    world.runFor(60);

    assertThat(hasty.refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);
    assertThat(hasty.refusal.retryAfter()).isGreaterThan(Duration.ofMillis(4900));
    world.runFor(6000);
    assertThat(patient.sentAt).isBetween(5000.0, 5010.0);
  }

  @Test
  void aPauseStopsAnotherGatewaysPrefetchedPermits() {
    World world = new World(limit("1000000/1s"));
    Gateway busy = world.gateway();
    Gateway other = world.gateway();
    while (world.now() < 1000) {
      busy.send(1);
      if (world.now() == 500) {
        other.limiter().pause(Duration.ofSeconds(5));
      }
      world.runFor(1);
    }
    assertThat(world.sentBetween(0, 500)).isEqualTo(500);
    assertThat(world.sentBetween(590, 1000)).isZero();
  }

  @Test
  void resumeAndResetReachAllGateways() {
    World world = new World(limit("10/1m"), named("each", "10/1m").per(Limits.SYSTEM).build());
    Gateway operator = world.gateway();
    Gateway other = world.gateway();
    Demand ten = Demand.of(10).per(Limits.SYSTEM, "billing");
    other.send(AT_ONCE, ten);
    world.runFor(100);
    operator.limiter().pause(Duration.ofHours(1));
    assertThat(operator.limiter().reset().join().pausedFor())
        .isEqualTo(Duration.ofHours(1).minusNanos(1000));
    world.runFor(101);
    assertThat(other.send(AT_ONCE, ten).refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);

    operator.limiter().resume();
    world.runFor(101);
    assertThat(other.send(AT_ONCE, ten).wasSent()).isTrue();
    assertThat(other.send(AT_ONCE, ten).wasSent()).isFalse();
  }

  @Test
  void aChangedRateKeepsTheWaitersInOrder() {
    World world = new World(limit("2/10s"));
    Gateway gateway = world.gateway();
    List<Request> requests = gateway.sendMany(6, waiting(60_000));
    gateway.configure(limit("4/10s"));
    world.runFor(10);
    assertThat(requests)
        .map(Request::wasSent)
        .containsExactly(true, true, true, true, false, false);
    world.runFor(10_100);
    assertThat(requests).allMatch(Request::wasSent);
  }

  @Test
  void shuttingDownAnswersEveryWaiterAndFreesTheirPlaces() {
    World world = new World(limit("10/1s"));
    Gateway leaving = world.gateway();
    Gateway staying = world.gateway();
    List<Request> requests = leaving.sendMany(50, BULK);
    leaving.registry.drain().subscribe();
    world.runFor(20);

    assertThat(requests.subList(10, 50)).allMatch(r -> r.refusal.reason() == Reason.UNAVAILABLE);
    assertThat(leaving.send(1).refusal.retryAfter()).isNotNull();
    Request next = staying.send(waiting(1100), Demand.of(10));
    world.runFor(1100);
    assertThat(next.wasSent()).isTrue();
  }

  @Test
  void aDryRunSpendsNoRealQuota() {
    Gateway gateway = new World(limit("10/1m")).gateway();
    gateway.limiter().rehearse(AT_ONCE.withDryRun(true), Demand.of(10));
    assertThat(gateway.limiter().dryRun().status().join().used()).containsEntry("main", 10L);
    assertThat(gateway.send(10).wasSent()).isTrue();
  }
}
