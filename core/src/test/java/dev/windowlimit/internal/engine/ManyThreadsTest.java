package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.named;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.redis.RedisLink;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.scheduler.Schedulers;

/**
 * Granted = sent + returned, with real threads and a real connection. No window ends during a test,
 * so in the end Redis must hold what was sent, no more and no less.
 */
class ManyThreadsTest {

  private static final int THREADS = 16;
  private static final int CALLERS = 5;
  private static final long PER_CALLER = 1_000_000;
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final Limit MESSAGES = named("messages", "1000000000/1h").build();
  private static final Limit REQUESTS = named("requests", "1000000000/1h").ofRequests().build();

  private final String prefix = "test-" + UUID.randomUUID();
  private final List<RedisLink> links = new ArrayList<>();
  private final List<ChannelRegistry> gateways = new ArrayList<>();
  private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);

  /** Delivers decisions, as event loops do. */
  private final ExecutorService deliverers = Executors.newFixedThreadPool(4);

  private final LongAdder asked = new LongAdder();
  private final LongAdder prefetched = new LongAdder();
  private final LongAdder sentRequests = new LongAdder();
  private final Map<String, Long> sentByCaller = new ConcurrentHashMap<>();
  private final Map<Outcome, Long> outcomes = new ConcurrentHashMap<>();
  private Channel channel;

  @AfterEach
  void stop() {
    threads.shutdownNow();
    deliverers.shutdownNow();
    gateways.forEach(ChannelRegistry::close);
    links.forEach(RedisLink::close);
  }

  @Test
  void withPrefetchedPermits() throws Exception {
    race(4000, MESSAGES, REQUESTS);

    assertThat(prefetched.sum()).isPositive();
    redisHoldsWhatWasSent();
    nothingIsInFlight();
  }

  @Test
  void withPerWindows() throws Exception {
    race(400, MESSAGES, REQUESTS, named("system", PER_CALLER + "/1h").per(SYSTEM).build());

    redisHoldsWhatWasSent();
    assertThat(sentByCaller).hasSize(CALLERS);
    sentByCaller.forEach(
        (caller, sent) -> assertThat(usedBy(caller)).as("used by %s", caller).isEqualTo(sent));
    nothingIsInFlight();
  }

  @Test
  void withWindowsThatFillSoThatRequestsWaitForRoomThatIsGivenBack() throws Exception {
    Limit system = named("system", "1000/1h").per(SYSTEM).override("s0", "50/1h").build();
    race(300, named("messages", "2000/1h").build(), REQUESTS, system);

    assertThat(outcomes).containsKey(Outcome.REFUSED);
    assertThat(sentMessages()).isLessThanOrEqualTo(2000);
    assertThat(sentByCaller.getOrDefault("s0", 0L)).isLessThanOrEqualTo(50);
    redisHoldsWhatWasSent();
    nothingIsInFlight();
  }

  private void race(int requestsPerThread, Limit... limits) throws Exception {
    channel = World.channel(limits);
    List<ChannelLimiter> limiters = List.of(startGateway(), startGateway());
    List<Callable<Void>> work = new ArrayList<>();
    for (int thread = 0; thread < THREADS; thread++) {
      SplittableRandom random = new SplittableRandom(thread);
      work.add(() -> {
        for (int i = 0; i < requestsPerThread; i++) {
          request(limiters.get(random.nextInt(2)), random);
        }
        return null;
      });
    }
    for (Future<Void> thread : threads.invokeAll(work, 2, MINUTES)) {
      thread.get();
    }
    // After a call, each gateway has dealt with all who left, and handed out its last decision.
    limiters.forEach(limiter -> limiter.status().join());
    deliverers.shutdown();
    assertThat(deliverers.awaitTermination(1, MINUTES)).isTrue();

    assertThat(limiters).allMatch(limiter -> limiter.queued() == 0);
    assertThat(outcomes).containsKey(Outcome.PASSED).doesNotContainKey(Outcome.UNAVAILABLE);
    assertThat(outcomes.values().stream().mapToLong(count -> count).sum())
        .as("one outcome for each request")
        .isEqualTo(asked.sum());
  }

  private ChannelLimiter startGateway() {
    var server = LettuceConnectionFactory.createRedisConfiguration(RedisServer.shared().url());
    RedisLink link = new RedisLink(new LettuceConnectionFactory(server), PATIENCE);
    links.add(link);
    LimiterListener listener =
        new LimiterListener() {
          @Override
          public void decided(
              Channel in, Sender sender, String caller, Outcome outcome, long count, long waited) {
            outcomes.merge(outcome, 1L, Long::sum);
          }
        };
    ChannelRegistry gateway =
        new ChannelRegistry(
            link,
            prefix,
            null,
            10,
            128 << 20,
            List.of(listener),
            Schedulers.newSingle("window-limit", true),
            CountingPool.start());
    gateways.add(gateway);
    link.start();
    link.awaitFirstAttempt();
    return gateway.limiterOf(channel);
  }

  /** One caller in three would wait for hours, but leaves at about the time of its decision. */
  private void request(ChannelLimiter limiter, SplittableRandom random) throws Exception {
    boolean leaves = random.nextInt(3) == 0;
    Sender sender =
        World.waiting(leaves ? 10_000_000 : 0).withPriority(Priority.values()[random.nextInt(3)]);
    Demand demand = Demand.of(random.nextInt(1, 5)).per(SYSTEM, "s" + random.nextInt(CALLERS));
    Holder holder = new Holder(demand, Fate.values()[random.nextInt(Fate.values().length)]);
    asked.increment();
    limiter.acquire(sender, demand, Recount.NEVER, deliverers).subscribe(holder);
    if (!leaves) {
      holder.done.get(1, MINUTES);
    } else if (!holder.done.isDone()) {
      LockSupport.parkNanos(random.nextInt(2) * random.nextLong(2_000_000));
    }
    holder.cancel();
    Permit permit = holder.permit;
    if (leaves && permit != null) {
      // This races with the holder's begin, and must do nothing after it.
      permit.abandon();
    }
  }

  /** Like flatMap, it still takes a decision that crosses with its cancel. */
  private final class Holder extends BaseSubscriber<Decision> {
    final CompletableFuture<Void> done = new CompletableFuture<>();
    volatile Permit permit;
    private final Thread asker = Thread.currentThread();
    private final Demand demand;
    private final Fate fate;

    Holder(Demand demand, Fate fate) {
      this.demand = demand;
      this.fate = fate;
    }

    @Override
    protected void hookOnNext(Decision decision) {
      if (decision instanceof Permit granted) {
        permit = granted;
        prefetched.add(Thread.currentThread().equals(asker) ? 1 : 0);
        if (fate == Fate.ABANDONED || granted.begin()) {
          if (fate.reachesProvider()) {
            sentRequests.increment();
            sentByCaller.merge(demand.perValues().get(SYSTEM), demand.messages(), Long::sum);
            granted.written(true);
          }
          fate.befall(granted);
        }
      }
      done.complete(null);
    }
  }

  private long sentMessages() {
    return sentByCaller.values().stream().mapToLong(sent -> sent).sum();
  }

  private void redisHoldsWhatWasSent() {
    // Draining gives the prefetched permits back.
    gateways.forEach(gateway -> gateway.drain().block());
    gateways.forEach(gateway -> gateway.limiterOf(channel).status().join());
    assertThat(gateways.get(0).limiterOf(channel).status().join().used())
        .isEqualTo(Map.of("messages", sentMessages(), "requests", sentRequests.sum()));
  }

  /** A permit's quota tells what is left of its tightest window, with itself in it. */
  private long usedBy(String caller) {
    gateways.get(0).reopen();
    Demand demand = Demand.of(1).per(SYSTEM, caller);
    ChannelLimiter limiter = gateways.get(0).limiterOf(channel);
    Permit permit =
        (Permit) limiter.acquire(World.AT_ONCE, demand, Recount.NEVER, Runnable::run).block();
    permit.abandon();
    return PER_CALLER - permit.quota().available() - 1;
  }

  /** A reset forgets sends and leaves what is in flight. Unanswered sends take a moment to land. */
  private void nothingIsInFlight() {
    ChannelLimiter limiter = gateways.get(0).limiterOf(channel);
    Waiting.until(
        () -> limiter.reset().join().used().values().stream().allMatch(used -> used == 0),
        PATIENCE,
        () -> "nothing in flight, but " + limiter.status().join().used());
  }
}
