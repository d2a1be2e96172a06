package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.Sender;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.scheduler.Schedulers;

/** Requests that the limits have room for, but that come faster than calls can decide them. */
class OverloadTest {

  private static final Limit CAP = named("cap", "1000/1h").per(Limit.RECIPIENT).build();
  private static final Limit CALLER = named("caller", "1000000/1s").per(SYSTEM).build();
  private static final Demand ONE = Demand.of(1).per(SYSTEM, "a");
  private static final double CALL = 50;

  private final Queue<Runnable> pool = new ArrayDeque<>();
  private World world;
  private Gateway gateway;
  private int mostQueued;

  private void start(int maxQueued, Limit limit) {
    world = new World(World.channel(null, maxQueued, limit));
    world.pool = Schedulers.fromExecutor(pool::add);
    gateway = world.gateway();
    gateway.oneWay = CALL / 2;
  }

  /** The pool works between the limiter thread's steps, as it would beside them. */
  private void runFor(long millis) {
    for (int i = 0; i < millis; i++) {
      while (!pool.isEmpty()) {
        pool.remove().run();
      }
      world.runFor(1);
    }
  }

  private static Demand phones(int count) {
    return Demand.to(IntStream.range(0, count).mapToObj(i -> "phone" + i).toList());
  }

  /** So many requests every 20 ms, for 3 s, and then time for the last of them. */
  private List<Request> flood(int atOnce, Sender sender, Demand demand) {
    List<Request> flood = new ArrayList<>();
    for (int i = 0; i < 150; i++) {
      flood.addAll(gateway.sendMany(atOnce, sender, demand));
      runFor(20);
      mostQueued = Math.max(mostQueued, gateway.limiter().queued());
    }
    runFor(sender.maxWait().toMillis() + 1000);
    assertThat(gateway.limiter().queued()).isZero();
    assertThat(gateway.registry.budget().held()).isZero();
    return flood;
  }

  private static List<Request> refused(List<Request> some) {
    return some.stream().filter(request -> request.refusal != null).toList();
  }

  // A call takes 10 requests of 100 phones, or one of 600. Those are digested in their turn.
  @ParameterizedTest
  @ValueSource(ints = {100, 600})
  void aFloodIsAnsweredWithinMaxWaitAndOneCallAndTheCallsStayFull(int size) {
    start(Channel.DEFAULT_MAX_QUEUED, CAP);

    List<Request> flood = flood(600 / size, waiting(1000), phones(size));

    assertThat(flood).allSatisfy(r -> assertThat(r.waited()).isLessThanOrEqualTo(1000 + CALL));
    assertThat(World.sent(flood)).isGreaterThanOrEqualTo(70L * (1000 / size) * size);
    assertThat(mostQueued).isGreaterThan(10);
    assertThat(refused(flood))
        .isNotEmpty()
        .allMatch(r -> r.refusal.reason() == Reason.REDUCED_CAPACITY)
        .allMatch(r -> r.refusal.retryAfter() != null);
  }

  @Test
  void whoCannotBeDecidedInTimeIsToldEarly() {
    start(Channel.DEFAULT_MAX_QUEUED, CAP);

    List<Request> flood = flood(6, waiting(1000), phones(100));

    assertThat(refused(flood).stream().mapToDouble(Request::waited).average().orElseThrow())
        .isLessThan(500);
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 600})
  void maxQueuedHoldsForThoseWhoWaitForACall(int size) {
    start(20, CAP);

    List<Request> flood = flood(600 / size, waiting(60_000), phones(size));

    assertThat(refused(flood))
        .isNotEmpty()
        .allMatch(r -> r.refusal.detail().contains("max-queued is 20"));
    int arrivalsInTheGrace = 600 / size * 25;
    assertThat(mostQueued).isBetween(20, 20 + arrivalsInTheGrace);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 600})
  void anUrgentRequestPassesAFloodOfLargeOnes(int size) {
    start(20, CAP);
    List<Request> urgent = new ArrayList<>();
    Sender code = AT_ONCE.withPriority(Priority.HIGH);
    for (int at = 510; at < 3000; at += 500) {
      world.after(at, () -> urgent.add(gateway.send(code, phones(size))));
    }

    flood(1, waiting(2000).withPriority(Priority.LOW), phones(600));

    assertThat(urgent).hasSize(5).allMatch(r -> r.wasSent() && r.waited() <= 2 * CALL);
  }

  @Test
  void aBurstThatFitsIsNotRefusedForItsCallsWithNoMaxWaitAndNoQueue() {
    start(0, CALLER);
    gateway.oneWay = 5;

    List<Request> burst = gateway.sendMany(3000, AT_ONCE, ONE);
    assertThat(gateway.limiter().queued()).isEqualTo(2999);
    runFor(1000);

    assertThat(burst).allMatch(Request::wasSent);
  }

  @Test
  void aStallIsNoOverload() {
    start(0, CALLER);
    gateway.oneWay = 1500;
    List<Request> burst = gateway.sendMany(3000, AT_ONCE, ONE);
    gateway.oneWay = 5;

    world.runFor(4000);

    assertThat(burst).allMatch(Request::wasSent);
  }

  @Test
  void aStallIsNoOverloadForThoseWhoWaitToBeDigested() {
    start(Channel.DEFAULT_MAX_QUEUED, CAP);
    gateway.oneWay = 500;
    List<Request> steady = new ArrayList<>();

    for (int i = 0; i < 20; i++) {
      steady.add(gateway.send(AT_ONCE, phones(600)));
      runFor(50);
      gateway.oneWay = 1;
    }
    runFor(1000);

    assertThat(refused(steady)).isEmpty();
    assertThat(steady).allMatch(Request::wasSent);
  }

  @Test
  void waitersAreBoundedByTheirBytesAndOthersStillGetIn() {
    world = new World(CAP);
    world.maxQueuedBytes = 1 << 20;
    gateway = world.gateway();
    gateway.oneWay = 5;

    List<Request> flood = gateway.sendMany(200, waiting(60_000), phones(100));
    Request other = gateway.send(AT_ONCE.withPriority(Priority.LOW), phones(100));
    assertThat(gateway.registry.budget().held()).isBetween(800L << 10, 1L << 20);
    runFor(1000);

    assertThat(refused(flood))
        .hasSizeBetween(100, 190)
        .allMatch(r -> r.waited() == 0 && r.refusal.detail().contains("max-queued-bytes"));
    assertThat(other.wasSent()).isTrue();
    assertThat(gateway.registry.budget().held()).isZero();
  }

  @Test
  void aRequestThatIsLargerThanTheBudgetIsDecidedWhenItIsAlone() {
    world = new World(CAP);
    world.maxQueuedBytes = 1024;

    assertThat(world.gateway().send(AT_ONCE, phones(600)).wasSent()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 600})
  void callersWhoLeaveGiveTheirBytesBack(int size) {
    start(Channel.DEFAULT_MAX_QUEUED, CAP);
    List<Request> flood = gateway.sendMany(50, waiting(60_000), phones(size));

    flood.forEach(request -> request.caller.dispose());

    assertThat(gateway.registry.budget().held()).isZero();
    runFor(1000);
    assertThat(gateway.limiter().queued()).isZero();
  }
}
