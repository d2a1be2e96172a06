package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Store;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Windows for each caller and each recipient. */
class PerWindowTest {

  private static Demand from(String system) {
    return Demand.of(1).per(SYSTEM, system);
  }

  private static Demand to(String... recipients) {
    return Demand.to(List.of(recipients));
  }

  @Test
  void eachCallerHasItsWindowAndOverridesChangeItsRate() {
    Limit limit =
        named("system", "3/1s")
            .per(SYSTEM)
            .override("billing", "1/1m")
            .override("ops", "unlimited")
            .build();
    Gateway gateway = new World(limit).gateway();
    assertThat(sent(gateway.sendMany(9, AT_ONCE, from("shop")))).isEqualTo(3);
    assertThat(sent(gateway.sendMany(9, AT_ONCE, from("crm")))).isEqualTo(3);
    assertThat(sent(gateway.sendMany(9, AT_ONCE, from("ops")))).isEqualTo(9);

    List<Request> billing = gateway.sendMany(2, AT_ONCE, from("billing"));
    assertThat(billing.get(0).quota.rates()).containsEntry("system", Rate.parse("1/1m"));
    assertThat(billing.get(1).refusal.limits()).containsExactly("system");
    assertThat(billing.get(1).refusal.retryAfter()).isGreaterThan(Duration.ofSeconds(60));
    assertThat(gateway.send(AT_ONCE, Demand.of(2).per(SYSTEM, "billing")).refusal.reason())
        .isEqualTo(Reason.TOO_LARGE);
    assertThat(gateway.send(1).refusal.reason()).isEqualTo(Reason.INVALID);
  }

  @Test
  void valuesOfSeveralSelectorsDoNotRunTogether() {
    Gateway gateway = new World(named("pair", "1/1m").per("ip", SYSTEM).build()).gateway();
    assertThat(gateway.send(AT_ONCE, from("bc").per("ip", "a")).wasSent()).isTrue();
    assertThat(gateway.send(AT_ONCE, from("c").per("ip", "ab")).wasSent()).isTrue();
  }

  @Test
  void aCallerHeldByItsPerWindowHoldsUpNobodyElse() {
    World world = new World(limit("20/1s"), named("system", "5/1s").per(SYSTEM).build());
    List<Gateway> gateways = Traffic.gateways(world, 2);
    List<Request> flood = gateways.get(0).sendMany(60, waiting(10_500), from("noisy"));
    world.runFor(500);
    for (Gateway gateway : gateways) {
      List<Request> quiet = gateway.sendMany(5, AT_ONCE, from("quiet" + gateway.hashCode()));
      world.runFor(5);
      assertThat(quiet).allMatch(Request::wasSent);
    }
    world.runFor(11_000);

    assertThat(flood.subList(0, 55)).allMatch(Request::wasSent);
    assertThat(flood.subList(0, 55))
        .isSortedAccordingTo((a, b) -> Double.compare(a.sentAt, b.sentAt));
    assertThat(flood.subList(55, 60)).allMatch(r -> r.refusal != null && r.waited() < 5);
    assertThat(world.worstWindow(1010, flood::contains)).isEqualTo(5);
  }

  @Test
  void aCallersQueueUsesItsWindow() {
    World world = new World(named("system", "150/1s").per(SYSTEM).build());
    Traffic.offer(world, 2, 300, 6000, random -> from("shop"), waiting(2000));
    assertThat(world.worstWindow(1010)).isEqualTo(150);
    assertThat(Traffic.shareUsed(world, 150)).isGreaterThan(0.97);
    assertThat(world.requests).allMatch(request -> request.waited() <= 2001);
  }

  @Test
  void anUrgentMessagePassesItsOwnCallersBulk() {
    World world = new World(named("system", "5/1s").per(SYSTEM).reserve(1).build());
    Gateway gateway = world.gateway();
    gateway.sendMany(20, waiting(9000).withPriority(Priority.LOW), from("shop"));
    List<Request> codes =
        gateway.sendMany(2, waiting(2000).withPriority(Priority.HIGH), from("shop"));
    world.runFor(1030);
    assertThat(codes.get(0).waited()).isZero();
    assertThat(codes.get(1).wasSent()).isTrue();
  }

  @Test
  void aFloodFromOneCallerIsRefusedWithoutRedis() {
    World world = new World(named("system", "5/1m").per(SYSTEM).build());
    Gateway gateway = world.gateway();
    gateway.sendMany(6, AT_ONCE, from("noisy"));
    int calls = gateway.calls;
    assertThat(sent(gateway.sendMany(1000, AT_ONCE, from("noisy")))).isZero();
    assertThat(gateway.calls).isEqualTo(calls);
  }

  @Test
  void aCallersWindowCanBePaced() {
    World world = new World(named("system", "10/1s").per(SYSTEM).paced().build());
    List<Request> requests = world.gateway().sendMany(20, waiting(5000), from("shop"));
    world.runFor(2100);
    assertThat(requests).allMatch(Request::wasSent);
    assertThat(world.worstWindow(90)).isEqualTo(1);
  }

  @Test
  void aBatchWithACappedRecipientIsRefusedWholeAndNeverQueues() {
    World world = new World(limit("100/1s"), named("phone", "2/10s").per("recipient").build());
    Gateway gateway = world.gateway();
    gateway.send(AT_ONCE, to("a", "a", "b"));
    Request batch = gateway.send(waiting(60_000), to("c", "a", "b", "d", "b"));

    assertThat(batch.refusal.limits()).containsExactly("phone");
    assertThat(batch.refusal.recipients()).containsExactly(1, 2, 4);
    assertThat(batch.refusal.retryAfter())
        .isBetween(Duration.ofSeconds(10), Duration.ofMillis(10_300));
    assertThat(gateway.send(AT_ONCE, to("c", "c", "d", "d", "b")).wasSent()).isTrue();
    assertThat(gateway.limiter().status().join().used()).containsEntry("main", 8L);
    assertThat(gateway.send(AT_ONCE, to("e", "e", "e")).refusal.reason())
        .isEqualTo(Reason.TOO_LARGE);
  }

  @Test
  void aCappedRecipientIsRefusedAtOnceBehindABacklog() {
    World world = new World(limit("2/1s"), named("phone", "1/1h").per("recipient").build());
    Gateway gateway = world.gateway();
    List.of("a", "b", "c", "d", "e").forEach(name -> gateway.send(waiting(9000), to(name)));
    assertThat(gateway.send(waiting(9000), to("a")).refusal.recipients()).containsExactly(0);

    Request twice = gateway.send(waiting(9000), to("e"));
    world.runFor(3000);
    assertThat(twice.refusal.recipients()).containsExactly(0);
    assertThat(sent(world.requests)).isEqualTo(5);
  }

  @Test
  void aStreamOfNewcomersDoesNotKeepALargeBatchOutOfTheCalls() {
    World world = new World(limit("1000/1s"), named("phone", "1/1h").per("recipient").build());
    Gateway gateway = world.gateway();
    gateway.oneWay = 10;
    gateway.send(AT_ONCE, to("first"));
    Request batch = gateway.send(waiting(5000), thousandRecipients());
    while (world.now() < 1200) {
      gateway.send(AT_ONCE, to("at " + world.now()));
      world.runFor(5);
    }
    assertThat(batch.wasSent()).isTrue();
  }

  @Test
  void aStreamOfUrgentCodesDoesNotKeepALargeBatchOutOfTheCalls() {
    World world = new World(named("phone", "1/1h").per("recipient").build());
    Gateway gateway = world.gateway();
    gateway.oneWay = 10;
    gateway.send(AT_ONCE, to("first"));
    Request batch = gateway.send(AT_ONCE, thousandRecipients());
    while (world.now() < 100) {
      gateway.send(AT_ONCE.withPriority(Priority.HIGH), to("at " + world.now()));
      world.runFor(5);
    }
    assertThat(batch.wasSent()).isTrue();
  }

  @Test
  void urgentBatchesThatAreThemselvesPassedOverDoNotKeepALargeBatchOutOfTheCalls() {
    World world = new World(named("phone", "99/1h").per("recipient").build());
    Gateway gateway = world.gateway();
    gateway.oneWay = 10;
    Sender urgent = AT_ONCE.withPriority(Priority.HIGH);
    gateway.send(AT_ONCE, to("first"));
    Request batch = gateway.send(AT_ONCE, thousandRecipients());
    gateway.send(urgent, to("second"));
    world.runFor(25);
    // Every other call is too full for the second of a pair, and does not get as far as the batch.
    while (world.now() < 150) {
      gateway.sendMany(2, urgent, thousandRecipients());
      world.runFor(40);
    }
    assertThat(batch.wasSent()).isTrue();
  }

  @Test
  void largeBatchesThatGoOutLateDoNotPileUpCorrections() {
    World world = new World(named("phone", "9/10s").per("recipient").build());
    Gateway gateway = world.gateway();
    gateway.oneWay = 10;
    Demand large = Demand.to(IntStream.range(0, 5000).mapToObj(i -> "r" + i).toList());
    for (int i = 0; i < 4; i++) {
      Request batch = gateway.send(AT_ONCE, large);
      while (batch.isWaiting() && world.now() < 5000) {
        world.runFor(5);
      }
    }
    int calls = gateway.calls;
    world.runFor(2000);
    assertThat(sent(world.requests)).isEqualTo(20_000);
    assertThat(gateway.calls - calls).as("calls left for corrections").isLessThanOrEqualTo(6);
  }

  private static Demand thousandRecipients() {
    return Demand.to(IntStream.range(0, 1000).mapToObj(i -> "r" + i).toList());
  }

  @Test
  void pacingCanBeTurnedOnWhileASendIsLate() {
    World world = new World(named("system", "10/1s").per(SYSTEM).build());
    Gateway gateway = world.gateway();
    gateway.sendDelay = 50;
    gateway.send(AT_ONCE, from("shop"));
    world.runFor(49);
    gateway.oneWay = 5;
    gateway.configure(named("system", "10/1s").per(SYSTEM).paced().build());
    List<Request> paced = gateway.sendMany(2, waiting(1000), from("shop"));
    world.runFor(500);
    assertThat(paced).allMatch(Request::wasSent);
  }

  @Test
  void eachRecipientIsChargedItsShareOfTheMessages() {
    Gateway gateway = new World(named("phone", "5/1h").per("recipient").build()).gateway();
    Demand threeEach = new Demand(6, List.of("a", "b"), Map.of());
    assertThat(sent(gateway.sendMany(2, AT_ONCE, threeEach))).isEqualTo(6);
    assertThat(sent(gateway.sendMany(3, AT_ONCE, to("a")))).isEqualTo(2);
  }

  @Test
  void allSpellingsOfANumberShareAWindowAndNoneIsInAKey() {
    World world =
        new World(named("phone", "1/1h").phones("CN").override("+8613900000000", "0/1h").build());
    Gateway gateway = world.gateway();
    assertThat(gateway.send(AT_ONCE, to("13800000001")).wasSent()).isTrue();
    for (String spelling :
        List.of("+8613800000001", "8613800000001", "0086 138-0000-0001", "１３８０００００００１")) {
      assertThat(gateway.send(AT_ONCE, to(spelling)).refusal.recipients()).containsExactly(0);
    }
    assertThat(gateway.send(AT_ONCE, to("13800000002", "139 0000 0000")).refusal.recipients())
        .containsExactly(1);
    Request typo = gateway.send(AT_ONCE, to("13800000002", "nobody"));
    assertThat(typo.refusal.detail()).contains("index 1").doesNotContain("nobody");
    assertThat(world.keys()).noneMatch(key -> key.contains("38000"));
    assertThat(world.histories())
        .hasSize(1)
        .allSatisfy((field, _) -> assertThat(field).doesNotContain("38000"));
  }

  @Test
  void aPermitThatIsSlowToGoOutKeepsItsWindow() {
    World world = new World(named("phone", "1/1s").per("recipient").build());
    Gateway slow = world.gateway();
    Gateway other = world.gateway();
    slow.sendDelay = 20_000;
    slow.send(AT_ONCE, to("a"));
    while (world.now() < 22_000) {
      world.runFor(100);
      other.send(AT_ONCE, to("a"));
    }
    assertThat(sent(world.requests)).isEqualTo(2);
    assertThat(world.worstWindow(1010)).isEqualTo(1);
  }

  @Test
  void aSendThatSlipsPastMidnightCountsOnTheNewDay() {
    World world = new World(named("phone", "1/1d").per("recipient").zone("UTC").build());
    Gateway gateway = world.gateway();
    gateway.sendDelay = 3000;
    world.runUntil(86_400_000 - 4000);
    gateway.send(AT_ONCE, to("in time"));
    world.runFor(2000);
    gateway.send(AT_ONCE, to("late"));
    world.runFor(10_000);
    assertThat(gateway.send(AT_ONCE, to("in time", "late")).refusal.recipients())
        .containsExactly(1);
  }

  @Test
  void anUnusedPermitGivesItsRecipientsTheirRoomBack() {
    World world = new World(named("phone", "2/1h").per("recipient").build());
    Gateway gateway = world.gateway();
    List<String> many = IntStream.range(0, 100).mapToObj(i -> "r" + i).toList();
    gateway.send(AT_ONCE, to("r0"));
    gateway.sendDelay = Double.NaN;
    IntStream.range(0, 20)
        .mapToObj(i ->
            gateway.send(AT_ONCE, Demand.to(many.stream().map(r -> r + "x".repeat(i)).toList())))
        .toList()
        .forEach(request -> request.permit.abandon());
    world.runFor(20);
    assertThat(world.histories().values()).filteredOn(history -> history.length > 0).hasSize(1);

    gateway.sendDelay = 0;
    assertThat(sent(gateway.sendMany(2, AT_ONCE, to("r0")))).isEqualTo(1);
  }

  @Test
  void aLateSendJustAfterAResetCountsForEveryCap() {
    World world =
        new World(
            named("second", "1/1s").per(Limit.RECIPIENT).build(),
            named("day", "1/1d").per(Limit.RECIPIENT).build());
    Gateway gateway = world.gateway();
    gateway.sendDelay = 50;
    gateway.limiter().reset().join();

    gateway.send(AT_ONCE, to("anna"));
    world.runFor(5000);

    assertThat(gateway.send(AT_ONCE, to("anna")).permit).isNull();
  }

  @Test
  void theMostCapsHoldForTheLargestBatchWhateverTheyCount() {
    Limit[] caps = new Limit[Store.MOST_LIMITS];
    for (int i = 0; i < caps.length; i++) {
      Limits cap = named("cap" + i, i % 2 == 0 ? "2/1h" : "1000000000000/1d").per(Limit.RECIPIENT);
      caps[i] = (i % 2 == 0 ? cap.ofRequests() : cap).override("r" + i, "unlimited").build();
    }
    World world = new World(caps);
    Gateway gateway = world.gateway();
    gateway.sendDelay = 500;
    // Some are named twice, so that neighbours differ in cost.
    List<String> phones = IntStream.range(0, 10_000).mapToObj(i -> "r" + i * 2 / 3).toList();
    Demand batch = new Demand(Demand.MAX_MESSAGES, phones, Map.of());

    for (int i = 0; i < 2; i++) {
      assertThat(gateway.send(AT_ONCE, batch).permit).isNotNull();
      world.runFor(5000);
    }

    assertThat(gateway.send(AT_ONCE, batch).refusal.limits()).hasSize(8);
  }
}
