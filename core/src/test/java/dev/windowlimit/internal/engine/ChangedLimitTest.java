package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Store;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** A refresh that changes a limit's kind, window or {@code per}. */
class ChangedLimitTest {

  private static final double HOUR = 3_600_000;

  private static Demand from(String system) {
    return Demand.of(1).per(SYSTEM, system);
  }

  /** One limit, called the same, in every form that lets four a second through or fewer. */
  private static List<Limit> forms(String perSecond) {
    List<Limit> forms = new ArrayList<>();
    for (boolean per : new boolean[] {false, true}) {
      List<Limits> shapes =
          List.of(
              named("main", perSecond),
              named("main", perSecond).paced(),
              named("main", perSecond).ofRequests(),
              named("main", "4/1h"),
              named("main", "4/1h").paced(),
              named("main", "4/30d"),
              named("main", "4/1d").zone("Asia/Shanghai"),
              named("main", "4/1month").zone("UTC"));
      shapes.forEach(shape -> forms.add((per ? shape.per(SYSTEM) : shape).build()));
    }
    return forms;
  }

  static Stream<Arguments> changesToOneSecond() {
    List<Limit> forms = forms("4/1s");
    return forms.stream()
        .flatMap(before ->
            forms.stream()
                .filter(after -> after.rate().window().toSeconds() == 1)
                .map(after -> Arguments.of(before, after)));
  }

  @ParameterizedTest
  @MethodSource("changesToOneSecond")
  void whateverALimitWasItsQueueIsServedAtTheNewRate(Limit before, Limit after) {
    World world = new World(before);
    List<Gateway> gateways = List.of(world.gateway(), world.gateway());
    world.runFor(5 * HOUR + 77);
    gateways.get(0).send(waiting(1000), from("shop"));
    world.runFor(1500);
    var _ = gateways.get(0).limiter().pause(Duration.ofSeconds(2));
    List<Request> queued = new ArrayList<>();
    gateways.forEach(each -> queued.addAll(each.sendMany(1, waiting(86_400_000), from("shop"))));
    world.runFor(100);

    gateways.forEach(each -> each.configure(after));
    gateways.forEach(each -> queued.addAll(each.sendMany(5, waiting(6000), from("shop"))));
    world.runFor(6000);

    assertThat(queued).allMatch(Request::wasSent);
    assertThat(world.worstWindow(after.pace() ? 1000 : 1010)).isLessThanOrEqualTo(4);
  }

  @Test
  void aDaysSendsCountAsOfTheLastOfThem() {
    World world = new World(named("main", "1000/1d").zone("UTC").build());
    Gateway gateway = world.gateway();
    gateway.send(600);
    world.runUntil(HOUR / 2);

    gateway.configure(limit("500/1h"));

    assertThat(gateway.send(1).refusal.retryAfter())
        .isBetween(Duration.ofMinutes(30), Duration.ofMinutes(31));
    world.runUntil(HOUR + 10_000);
    assertThat(gateway.send(500).wasSent()).isTrue();
  }

  @Test
  void aMonthsSendsLeaveWithTheDayOnceTheLimitIsDaily() {
    World world = new World(named("main", "10/1month").zone("UTC").build());
    Gateway gateway = world.gateway();
    gateway.send(10);
    world.runUntil(HOUR);

    gateway.configure(named("main", "10/1d").zone("UTC").build());

    assertThat(gateway.send(1).wasSent()).isFalse();
    world.runUntil(24 * HOUR + 1);
    assertThat(gateway.send(10).wasSent()).isTrue();
  }

  @Test
  void aSecondGatewayDoesNotTakeALogThatWasDatedAnewForALoss() {
    World world = new World(named("main", "1000/1d").zone("UTC").build());
    List<Gateway> gateways = List.of(world.gateway(), world.gateway());
    gateways.forEach(each -> each.send(500));
    world.runUntil(2 * HOUR);

    gateways.forEach(each -> each.configure(limit("500/1h")));

    assertThat(gateways.get(1).send(500).wasSent()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {SYSTEM, Limit.RECIPIENT})
  void everyHistoryOfALengthenedWindowLastsThatLong(String per) {
    World world = new World(named("main", "1/1s").per(per).build());
    Gateway gateway = world.gateway().keepingHouse();
    List<Demand> demands =
        IntStream.range(0, 1200)
            .mapToObj(i -> Demand.to(List.of("r" + i)).per(SYSTEM, "s" + i))
            .toList();
    demands.forEach(demand -> gateway.send(AT_ONCE, demand));

    gateway.configure(named("main", "1/10m").per(per).build());
    world.runFor(599_000);

    assertThat(demands).noneMatch(demand -> gateway.send(AT_ONCE, demand).wasSent());
  }

  @Test
  void aSendThatEndsAfterTheChangeIsKeptForTheLongerWindow() {
    World world = new World(named("main", "1/1s").per(SYSTEM).build());
    Gateway gateway = world.gateway().keepingHouse();
    gateway.sendDelay = 500;
    gateway.send(AT_ONCE, from("shop"));

    gateway.configure(named("main", "1/10m").per(SYSTEM).build());
    world.runFor(600_400);

    assertThat(gateway.send(AT_ONCE, from("shop")).refusal.limits()).containsExactly("main");
  }

  @Test
  void aGatewayThatStartsWithTheLongerWindowKeepsWhatOneWithTheShorterWouldDrop() {
    World world = new World(named("main", "1/1s").per(SYSTEM).build());
    Gateway old = world.gateway().keepingHouse();
    old.send(AT_ONCE, from("shop"));
    world.startWith(named("main", "1/10m").per(SYSTEM).build());
    Gateway restarted = world.gateway();
    while (world.now() < 590_000) {
      world.runFor(10_000);
      old.send(AT_ONCE, from("crm"));
    }

    assertThat(restarted.send(AT_ONCE, from("shop")).refusal.limits()).containsExactly("main");
  }

  @Test
  void aCapKeepsItsHistoryWhileOthersComeAndGo() {
    Limit kept = named("kept", "2/1h").per(Limit.RECIPIENT).build();
    World world = new World(named("first", "9/1h").per(Limit.RECIPIENT).build(), kept);
    Gateway gateway = world.gateway();
    Demand toAnna = Demand.to(List.of("anna"));
    gateway.send(AT_ONCE, toAnna);
    for (int i = 0; i < 40; i++) {
      world.runFor(1000);
      gateway.configure(named("other" + i, "1/1s").per(Limit.RECIPIENT).build(), kept);
      assertThat(gateway.send(AT_ONCE, Demand.to(List.of("r" + i))).wasSent()).isTrue();
    }

    assertThat(gateway.send(AT_ONCE, toAnna).wasSent()).isTrue();
    world.runFor(2000);
    assertThat(gateway.send(AT_ONCE, toAnna).refusal.limits()).containsExactly("kept");
  }

  @Test
  void aNewCapTakesTheBitOfOneThatHasGoneWhenNoneIsFree() {
    Limit[] caps = new Limit[Store.MOST_LIMITS];
    Arrays.setAll(caps, i -> named("cap" + i, "9/1h").per(Limit.RECIPIENT).ofRequests().build());
    caps[0] = named("messages", "3/1h").per(Limit.RECIPIENT).build();
    World world = new World(caps);
    Gateway gateway = world.gateway();
    gateway.send(AT_ONCE, Demand.to(List.of("anna", "anna", "anna")));
    world.runFor(1000);

    caps[1] = caps[0];
    caps[0] = named("new", "9/1h").per(Limit.RECIPIENT).build();
    gateway.configure(caps);

    assertThat(gateway.send(AT_ONCE, Demand.to(List.of("anna"))).wasSent()).isFalse();
  }

  @Test
  void aCapThatIsAddedStartsEmpty() {
    Limit hour = named("hour", "9/1h").per(Limit.RECIPIENT).build();
    Gateway gateway = new World(hour).gateway();
    Demand toAnna = Demand.to(List.of("anna"));
    gateway.sendMany(3, AT_ONCE, toAnna);

    gateway.configure(named("day", "2/1d").per(Limit.RECIPIENT).build(), hour);

    assertThat(World.sent(gateway.sendMany(5, AT_ONCE, toAnna))).isEqualTo(2);
  }

  @Test
  void waitersAreReadAgainForANewPerAndKeepTheirOrder() {
    World world = new World(limit("2/1s"));
    Gateway gateway = world.gateway();
    gateway.recount = channel -> Mono.just(from("shop"));
    List<Request> requests = gateway.sendMany(10, waiting(20_000));

    gateway.configure(limit("2/1s"), named("system", "1/1s").per(SYSTEM).build());
    world.runFor(10_000);

    assertThat(requests).allMatch(Request::wasSent).map(r -> r.sentAt).isSorted();
    assertThat(world.worstWindow(1000, requests.subList(2, 10)::contains)).isEqualTo(1);
  }

  @Test
  void aWaiterThatTheNewLimitsCannotTakeIsToldToComeAgain() {
    World world = new World(limit("10/1s"));
    Gateway gateway = world.gateway();
    gateway.send(10);
    Request tooLarge = gateway.send(waiting(5000), Demand.of(8).per(SYSTEM, "shop"));
    Request nameless = gateway.send(waiting(5000), Demand.of(1));

    gateway.configure(limit("5/1s"), named("system", "50/1s").per(SYSTEM).build());
    world.runFor(10);

    for (Request request : List.of(tooLarge, nameless)) {
      assertThat(request.refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);
      assertThat(request.refusal.detail()).startsWith("The channel's limits changed");
    }
  }

  @Test
  void waitersOfARemovedChannelAreAnsweredAtShutdown() {
    World world = new World(limit("1/1h"));
    Gateway gateway = world.gateway();
    Request waiter = gateway.sendMany(2, waiting(7_200_000)).get(1);
    gateway.registry.configure(List.of());

    gateway.registry.drain().subscribe();
    world.runFor(10);

    assertThat(waiter.refusal.reason()).isEqualTo(Reason.UNAVAILABLE);
  }
}
