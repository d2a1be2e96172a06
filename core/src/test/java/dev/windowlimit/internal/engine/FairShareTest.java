package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.internal.model.Sharing;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Sender;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Callers that share a channel by weight, batches among single messages, and full queues. */
class FairShareTest {

  private static final Sharing BY_SYSTEM =
      new Sharing(SelectorSyntax.parse(SYSTEM), Map.of("billing", 3.0));

  private final Random random = new Random(11);
  private World world;

  private List<Gateway> start(Channel channel) {
    world = new World(channel);
    return Traffic.gateways(world, 2);
  }

  private List<Gateway> startShared(Limit... limits) {
    return start(World.channel(limits).withSharing(BY_SYSTEM));
  }

  private static Demand from(String system, long messages) {
    return Demand.of(messages).per(SYSTEM, system);
  }

  /** Plans random arrivals between two times, and returns the list that they will be in. */
  private List<Request> offer(double perSecond, double from, double to, Supplier<Request> send) {
    List<Request> made = new ArrayList<>();
    for (double at = from; at < to; at += random.nextExponential() * 1000 / perSecond) {
      world.after(at + 0.001, () -> made.add(send.get()));
    }
    return made;
  }

  private Gateway anyOf(List<Gateway> gateways) {
    return gateways.get(random.nextInt(gateways.size()));
  }

  private static double sentBetween(List<Request> some, double from, double to) {
    return sent(some.stream().filter(r -> r.sentAt >= from && r.sentAt < to).toList());
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void floodsShareByWeightOnAnyGatewaysAndAModestCallerIsServed(boolean heavyUsesBoth) {
    List<Gateway> both = startShared(limit("200/1s"));
    List<Gateway> one = both.subList(0, 1);
    Sender sender = waiting(2000);
    var heavy =
        offer(
            400,
            0,
            15_000,
            () -> anyOf(heavyUsesBoth ? both : one).send(sender, from("billing", 1)));
    var light =
        offer(400, 0, 15_000, () -> anyOf(heavyUsesBoth ? one : both).send(sender, from("crm", 1)));
    var modest = offer(10, 0, 15_000, () -> anyOf(both).send(sender, from("shop", 1)));
    world.runFor(18_000);

    assertThat(sentBetween(heavy, 5000, 15_000) / sentBetween(light, 5000, 15_000))
        .isCloseTo(3, withinPercentage(10));
    assertThat(world.sentBetween(5000, 15_000)).isGreaterThan(1900);
    assertThat(world.worstWindow(1000)).isEqualTo(200);
    assertThat(modest).allMatch(request -> request.wasSent() && request.waited() <= 1100);
    // Most of a flood is refused when it comes, and not after waiting.
    List<Request> refused = light.stream().filter(request -> request.refusal != null).toList();
    assertThat(refused.stream().filter(request -> request.waited() > 200).count())
        .isLessThan(refused.size() / 2);
  }

  @Test
  void sharesAreInMessagesWhateverTheSizeOfRequests() {
    List<Gateway> gateways = startShared(limit("200/1s"));
    var batches = offer(20, 0, 12_000, () -> anyOf(gateways).send(waiting(3000), from("crm", 20)));
    var singles = offer(400, 0, 12_000, () -> anyOf(gateways).send(waiting(3000), from("shop", 1)));
    world.runFor(16_000);

    assertThat(sentBetween(batches, 2000, 12_000) / sentBetween(singles, 2000, 12_000))
        .isCloseTo(1, withinPercentage(15));
  }

  @Test
  void aCallerThatWasIdleHasSavedUpNothingOnAGatewayThatWasIdleToo() {
    List<Gateway> gateways = startShared(limit("100/1s"));
    var steady = offer(200, 0, 12_000, () -> gateways.get(0).send(waiting(3000), from("crm", 1)));
    world.runUntil(8000);

    List<Request> late = gateways.get(1).sendMany(300, waiting(20_000), from("shop", 1));
    world.runUntil(12_000);

    assertThat(sentBetween(late, 8000, 12_000) / sentBetween(steady, 8000, 12_000))
        .isCloseTo(1, withinPercentage(15));
    assertThat(late.stream().filter(Request::wasSent)).map(request -> request.sentAt).isSorted();
  }

  @Test
  void priorityComesFirstAndRequestsWithNoValueAreOneCaller() {
    Gateway gateway = startShared(limit("10/1s")).getFirst();
    gateway.send(10);
    List<Request> nameless = gateway.sendMany(20, waiting(9000));
    List<Request> named = gateway.sendMany(20, waiting(9000), from("shop", 1));
    List<Request> urgent =
        gateway.sendMany(10, waiting(9000).withPriority(Priority.HIGH), from("shop", 1));

    world.runUntil(1500);
    assertThat(urgent).allMatch(Request::wasSent);
    world.runUntil(2500);
    assertThat(List.of(sent(nameless), sent(named))).containsExactly(5L, 5L);
  }

  @Test
  void retryAfterGoesByTheCallersOwnTurn() {
    Gateway gateway = startShared(limit("10/1s")).getFirst();
    gateway.sendMany(100, waiting(20_000), from("crm", 1));
    world.runFor(500);

    Request modest = gateway.send(AT_ONCE, from("shop", 1));
    Request greedy = gateway.send(AT_ONCE, from("crm", 1));
    world.runFor(5);

    assertThat(modest.refusal.retryAfter().toMillis()).isBetween(400L, 600L);
    assertThat(greedy.refusal.retryAfter().toMillis()).isBetween(9400L, 9800L);
  }

  @Test
  void routesCanBeTheCallersAndHaveWindowsOfTheirOwn() {
    Sharing byRoute = new Sharing(SelectorSyntax.parse("route"), Map.of("test", 4.0));
    Limit each = named("each", "12/1m").per("route").build();
    Gateway gateway = start(World.channel(limit("10/1s"), each).withSharing(byRoute)).getFirst();
    gateway.send(Sender.named("filler"), Demand.of(10));
    List<Request> other =
        gateway.sendMany(12, Sender.named("other").withMaxWait(waiting(9000).maxWait()));
    List<Request> weighty = gateway.sendMany(13, waiting(9000));

    world.runUntil(1500);
    assertThat(List.of(sent(weighty), sent(other))).containsExactly(8L, 2L);
    world.runUntil(9500);
    assertThat(List.of(sent(weighty), sent(other))).containsExactly(12L, 12L);
  }

  @Test
  void manyCallersAddNothingToWhatRedisHolds() {
    List<Gateway> gateways = startShared(limit("1000/1s"));
    offer(
        4000,
        0,
        3000,
        () -> anyOf(gateways).send(waiting(1000), from("s" + random.nextInt(1_000_000), 1)));
    world.runUntil(2500);

    assertThat(world.keys())
        .hasSize(2)
        .filteredOn(key -> key.endsWith(":state"))
        .allMatch(key -> World.bytesOf(key) < 10_000);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void batchesAreRefusedAboutAsOftenAsSingleMessages(boolean batchesOnAGatewayOfTheirOwn) {
    List<Gateway> both = start(World.channel(limit("100/1s")));
    List<Gateway> forSingles = batchesOnAGatewayOfTheirOwn ? both.subList(0, 1) : both;
    List<Gateway> forBatches = batchesOnAGatewayOfTheirOwn ? both.subList(1, 2) : both;
    var singles = offer(150, 0, 60_000, () -> anyOf(forSingles).send(waiting(3000), Demand.of(1)));
    var batches =
        offer(
            1,
            0,
            60_000,
            () -> anyOf(forBatches).send(waiting(3000), Demand.of(random.nextInt(10, 51))));
    world.runFor(64_000);

    assertThat(Math.abs(shareRefused(batches) - shareRefused(singles))).isLessThan(0.2);
    assertThat(world.sentBetween(0, 60_000)).isGreaterThan(5400);
    assertThat(world.worstWindow(1000)).isLessThanOrEqualTo(100);
  }

  private static double shareRefused(List<Request> some) {
    return (double) some.stream().filter(request -> request.refusal != null).count() / some.size();
  }

  @Test
  void aCallerThatFillsTheQueueGivesWayToAnother() {
    Limit each = named("system", "20/1s").per(SYSTEM).override("noisy", "1/1s").build();
    Gateway gateway = start(World.channel(null, 200, limit("50/1s"), each)).getFirst();
    List<Request> flood = gateway.sendMany(300, waiting(600_000), from("noisy", 1));
    world.runFor(500);

    List<Request> modest = gateway.sendMany(60, waiting(5000), from("shop", 1));
    Request more = gateway.send(waiting(600_000), from("noisy", 1));
    world.runFor(4000);

    assertThat(modest).allMatch(Request::wasSent);
    assertThat(more.refusal.detail()).contains("The queue is full");
    assertThat(flood.subList(0, 160)).noneMatch(request -> request.refusal != null);
  }

  @Test
  void aRouteThatFillsTheQueueGivesWayUntilBothHoldAsMuch() {
    Gateway gateway = start(World.channel(null, 100, limit("1/1m"))).getFirst();
    Sender patient = waiting(86_400_000);
    List<Request> first = gateway.sendMany(150, patient);
    world.runFor(100);

    List<Request> second =
        gateway.sendMany(150, Sender.named("other").withMaxWait(patient.maxWait()));
    world.runFor(100);

    assertThat(first.stream().filter(Request::isWaiting)).hasSize(50);
    assertThat(second.stream().filter(Request::isWaiting)).hasSize(50);
  }
}
