package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The wait for the pool that counts large requests. Here it has one thread, in virtual time. */
class ChoresTest {

  private final World world = new World(limit("1000000/1s"));
  private final Queue<Runnable> pool = new ArrayDeque<>();
  private final List<Outcome> outcomes = new ArrayList<>();
  private final ChannelRegistry registry = start();
  private final ChannelLimiter sms = registry.named("sms").orElseThrow();

  private ChannelRegistry start() {
    world.pool = Schedulers.fromExecutor(pool::add);
    return world.gateway(
            new LimiterListener() {
              @Override
              public void decided(
                  Channel in, Sender by, String caller, Outcome outcome, long count, long waited) {
                outcomes.add(outcome);
              }
            })
        .registry;
  }

  /** A request whose counting takes so many milliseconds. */
  private final class Count {
    final double arrival = world.now();
    final Disposable caller;
    double waited = Double.NaN;
    boolean counted;
    Refusal refusal;

    Count(ChannelLimiter limiter, Sender sender, double takes) {
      Mono<Demand> work =
          Mono.fromSupplier(() -> {
            counted = true;
            world.runFor(takes);
            return Demand.of(1);
          });
      caller =
          limiter
              .countInTurn(limiter.arrive(sender, () -> 0, 0), work)
              .doOnError(RefusedException.class, e -> refusal = e.refusal())
              .onErrorComplete(RefusedException.class)
              .doOnTerminate(() -> waited = world.now() - arrival)
              .subscribe();
    }
  }

  private List<Count> every(double gap, ChannelLimiter limiter, Sender sender, double takes) {
    List<Count> all = new ArrayList<>();
    for (double at = gap; at <= 10_000; at += gap) {
      world.after(at, () -> all.add(new Count(limiter, sender, takes)));
    }
    return all;
  }

  private void run() {
    while (world.now() < 20_000) {
      if (pool.isEmpty()) {
        world.runFor(1);
      } else {
        pool.remove().run();
      }
    }
    assertThat(sms.queued()).isZero();
    assertThat(registry.budget().held()).isZero();
  }

  @Test
  void whatCannotBeCountedInTimeIsRefusedEarlyAndUncounted() {
    List<Count> flood = every(10, sms, waiting(2000), 40);

    run();

    assertThat(flood).allMatch(count -> count.waited <= 2000);
    assertThat(flood).filteredOn(count -> count.counted).hasSizeBetween(280, 300);
    assertThat(flood.subList(100, 1000))
        .filteredOn(count -> !count.counted && count.waited <= 80)
        .hasSizeGreaterThan(600);
  }

  @Test
  void aFloodHoldsUpNeitherAnotherChannelNorAnUrgentRequest() {
    ChannelLimiter other = registry.limiterOf(Channel.ofRoute("other", Rate.parse("9/1s")));
    every(10, sms, waiting(2000).withPriority(Priority.LOW), 40);
    List<Count> others = every(330, other, AT_ONCE, 1);
    List<Count> urgent = every(470, sms, AT_ONCE.withPriority(Priority.HIGH), 1);

    run();

    assertThat(others).hasSize(30).allMatch(count -> count.counted && count.waited < 100);
    assertThat(urgent).hasSize(21).allMatch(count -> count.counted && count.waited < 100);
  }

  @Test
  void aColdStartIsNoOverload() {
    List<Count> burst = new ArrayList<>();
    for (int i = 0; i < 256; i++) {
      burst.add(new Count(sms, AT_ONCE, i == 0 ? 3000 : 0.5));
    }
    assertThat(sms.queued()).isEqualTo(256);

    run();

    assertThat(burst).allMatch(count -> count.counted);
  }

  @Test
  void aLowerPriorityThatFillsTheQueueKeepsNoHigherOneFromBeingCounted() {
    Sender bulk = waiting(60_000).withPriority(Priority.LOW);
    registry.configure(List.of(World.channel(null, 20, limit("1000000/1s"))));
    var _ = sms.pause(Duration.ofSeconds(15));
    for (int i = 0; i < 20; i++) {
      sms.acquire(bulk, Demand.of(1), Recount.NEVER, Runnable::run).subscribe();
    }
    every(10, sms, bulk, 40);
    List<Count> first = every(330, sms, waiting(60_000), 1);
    List<Count> second = every(330, sms, waiting(60_000), 1);

    run();

    assertThat(first).allMatch(count -> count.counted);
    assertThat(second).allMatch(count -> count.counted);
  }

  @Test
  void aRefusalInATurnGoesOnOffThePool() {
    registry.configure(List.of(World.channel(named("cap", "1/1h").per(Limit.RECIPIENT).build())));
    Demand tooMany = Demand.to(IntStream.range(0, 10_001).mapToObj(i -> "phone" + i).toList());
    Queue<Runnable> callersThread = new ArrayDeque<>();
    List<Decision> decisions = new ArrayList<>();

    sms.acquire(AT_ONCE, tooMany, Recount.NEVER, callersThread::add).subscribe(decisions::add);
    run();

    assertThat(decisions).isEmpty();
    callersThread.forEach(Runnable::run);
    assertThat(decisions).singleElement().isInstanceOf(Decision.Refused.class);
    assertThat(outcomes).containsExactly(Outcome.INVALID);
  }

  @Test
  void nothingIsCountedOnceTheApplicationIsStopping() {
    Count queued = new Count(sms, waiting(60_000), 40);

    registry.drain().subscribe();
    run();

    assertThat(queued.counted).isFalse();
    assertThat(queued.refusal).isEqualTo(ChannelWorker.SHUTTING_DOWN);
  }

  @Test
  void aCallerWhoLeavesIsNotCounted() {
    Count left = new Count(sms, waiting(2000), 40);

    left.caller.dispose();
    run();

    assertThat(left.counted).isFalse();
    assertThat(outcomes).containsExactly(Outcome.ABANDONED);
  }
}
