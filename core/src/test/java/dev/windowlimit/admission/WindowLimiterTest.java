package dev.windowlimit.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.engine.CountingPool;
import dev.windowlimit.internal.engine.LimiterListener;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.redis.RedisLink;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.policy.WhenRedisFails;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.TcpProxy;
import dev.windowlimit.testing.Waiting;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The blocking call and the pause, on real threads and a real Redis. */
class WindowLimiterTest {

  private static final Sender HASTY = Sender.named("worker");
  private static final Sender PATIENT = HASTY.withMaxWait(Duration.ofMinutes(30));
  private static final Duration PAUSE = Duration.ofMinutes(10);

  private final String keyPrefix = "test-" + UUID.randomUUID();
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private volatile Runnable onDecision = () -> {};

  private record Application(WindowLimiter limiter, ChannelLimiter sms) {

    String call(Sender sender) {
      try {
        return limiter.call("sms", sender, Demand.of(1), () -> "sent");
      } catch (RefusedException e) {
        return e.refusal().reason().name();
      } catch (InterruptedException e) {
        return Thread.interrupted() ? "still interrupted" : "interrupted";
      } catch (Exception e) {
        return e.toString();
      }
    }

    long used() {
      return sms.status().join().used().get("main");
    }
  }

  @AfterEach
  void close() throws Exception {
    while (!opened.isEmpty()) {
      opened.pop().close();
    }
  }

  @Test
  void chargesASendHoweverItEndsAndDoesNotRunARefusedOne() throws Exception {
    Application application = start("3/1h");
    WindowLimiter limiter = application.limiter();
    IOException failure = new IOException();

    assertThat(limiter.call("sms", HASTY, Demand.of(1), Thread::currentThread))
        .isSameAs(Thread.currentThread());
    assertThat(limiter.<Object>call("sms", HASTY, Demand.of(1), () -> null)).isNull();
    assertThatThrownBy(() ->
            limiter.call(
                "sms",
                HASTY,
                Demand.of(1),
                () -> {
                  throw failure;
                }))
        .isSameAs(failure);

    assertThat(application.call(HASTY)).isEqualTo("QUOTA_EXCEEDED");
    assertThat(application.call(HASTY.withDryRun(true))).isEqualTo("sent");
    assertThat(application.used()).isEqualTo(3);
  }

  @Test
  void aCallThatHasWaitedRunsOnItsOwnThread() throws Exception {
    Application application = start("3/1h");
    application.limiter().pause("sms", PAUSE);
    CompletableFuture.runAsync(() -> {
      await("a waiter", () -> application.sms().queued() == 1);
      application.sms().resume();
    });

    assertThat(application.limiter().call("sms", PATIENT, Demand.of(1), Thread::currentThread))
        .isSameAs(Thread.currentThread());
  }

  @Test
  void anInterruptGivesUpThePlaceInTheQueue() {
    Application application = start("1/1h");
    application.limiter().pause("sms", PAUSE);
    CompletableFuture<String> outcome = new CompletableFuture<>();
    Thread caller = new Thread(() -> outcome.complete(application.call(PATIENT)));
    caller.start();
    await("a waiter", () -> application.sms().queued() == 1);

    caller.interrupt();

    assertThat(outcome.join()).isEqualTo("interrupted");
    await("an empty queue", () -> application.sms().queued() == 0);
    application.sms().resume().join();
    assertThat(application.call(HASTY)).isEqualTo("sent");
  }

  @Test
  void aThreadThatIsAlreadyInterruptedSendsNothing() {
    Application application = start("1/1h");
    Thread.currentThread().interrupt();

    assertThat(application.call(HASTY)).isEqualTo("interrupted");
    await("the room to be free", () -> application.used() == 0);
  }

  @Test
  void anInterruptThatRacesWithTheGrantLeaksNoPermit() {
    Application application = start("1000/1h");
    int sent = 0;
    for (int round = 0; round < 200; round++) {
      CompletableFuture<String> outcome = new CompletableFuture<>();
      Thread caller = new Thread(() -> outcome.complete(application.call(PATIENT)));
      // Half come with the decision itself, and half at some time around it.
      onDecision = round % 2 == 0 ? caller::interrupt : () -> {};
      caller.start();
      if (round % 2 == 1) {
        LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(1_000_000));
        caller.interrupt();
      }
      assertThat(outcome.join()).isIn("sent", "interrupted", "still interrupted");
      sent += outcome.join().equals("sent") ? 1 : 0;
    }

    long charged = sent;
    assertThat(charged).isLessThanOrEqualTo(100);
    await("only the sends to be charged", () -> application.used() == charged);
  }

  @Test
  void refusesToBlockAnEventLoop() {
    WindowLimiter limiter = start("1/1h").limiter();
    Mono<String> call =
        Mono.fromCallable(() -> limiter.call("sms", HASTY, Demand.of(1), () -> "sent"));

    assertThatIllegalStateException()
        .isThrownBy(call.subscribeOn(Schedulers.parallel())::block)
        .withMessageContaining("Use send");
    assertThat(call.subscribeOn(Schedulers.boundedElastic()).block()).isEqualTo("sent");
  }

  @Test
  void aPauseHoldsForTheNextSendWhileAReplyWithPrefetchedPermitsIsOnItsWay() {
    TcpProxy proxy = TcpProxy.to(RedisServer.shared().port());
    opened.push(proxy);
    Application application = start("1000000/1h", proxy.port());
    proxy.delay(Duration.ZERO, Duration.ofMillis(5));
    for (int round = 0; round < 20; round++) {
      for (int i = 0; i < 20; i++) {
        assertThat(application.call(PATIENT)).isEqualTo("sent");
      }
      application.sms().status();
      Waiting.sleep(Duration.ofMillis(1));

      application.limiter().pause("sms", PAUSE);

      assertThat(application.call(HASTY)).isEqualTo("REDUCED_CAPACITY");
      application.sms().resume().join();
    }
  }

  @Test
  void aPauseHoldsWhileRedisIsAwayAndThenReachesTheOthers() {
    TcpProxy proxy = TcpProxy.to(RedisServer.shared().port());
    opened.push(proxy);
    proxy.refuse();
    Application cutOff = start("100/1h", proxy.port());
    Application other = start("100/1h");
    Sender bold = HASTY.withWhenRedisFails(new WhenRedisFails.Allow());
    assertThat(cutOff.call(bold)).isEqualTo("sent");

    cutOff.limiter().pause("sms", PAUSE);

    assertThat(cutOff.call(bold)).isEqualTo("REDUCED_CAPACITY");
    proxy.accept();
    await("the pause", () -> !other.sms().status().join().pausedFor().isZero());
    assertThat(other.call(HASTY)).isEqualTo("REDUCED_CAPACITY");
  }

  @Test
  void checksItsArguments() {
    Application application = start("1/1h");
    WindowLimiter limiter = application.limiter();

    assertThatIllegalArgumentException()
        .isThrownBy(() -> limiter.call("fax", HASTY, Demand.of(1), () -> "sent"))
        .withMessageContaining("no channel 'fax'");
    assertThatIllegalArgumentException().isThrownBy(() -> limiter.pause("fax", PAUSE));
    assertThatIllegalArgumentException().isThrownBy(() -> limiter.pause("sms", PAUSE.negated()));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> limiter.pause("sms", Duration.ofDays(367)));
    assertThatNullPointerException().isThrownBy(() -> limiter.pause("sms", null));
    assertThatNullPointerException()
        .isThrownBy(() -> limiter.call("sms", HASTY, Demand.of(1), null));
    limiter.pause("sms", Duration.ZERO);
    assertThat(application.call(PATIENT)).isEqualTo("sent");
  }

  private Application start(String rate) {
    return start(rate, RedisServer.shared().port());
  }

  private Application start(String rate, int port) {
    RedisLink link =
        new RedisLink(new LettuceConnectionFactory(Loopback.HOST, port), Duration.ofSeconds(5));
    opened.push(link);
    link.start();
    LimiterListener listener =
        new LimiterListener() {
          @Override
          public void decided(
              Channel channel,
              Sender sender,
              String caller,
              Outcome outcome,
              long count,
              long waited) {
            onDecision.run();
          }
        };
    ChannelRegistry registry =
        new ChannelRegistry(
            link,
            keyPrefix,
            null,
            100,
            128 << 20,
            List.of(listener),
            Schedulers.newSingle("window-limit", true),
            CountingPool.start());
    opened.push(registry);
    List<Limit> limits = List.of(Limit.of("main", Rate.parse(rate)));
    registry.configure(List.of(Channel.named("sms", limits, null, List.of(), 100)));
    link.awaitFirstAttempt();
    return new Application(new WindowLimiter(registry), registry.named("sms").orElseThrow());
  }

  private static void await(String what, BooleanSupplier condition) {
    Waiting.until(condition, Duration.ofSeconds(30), () -> what);
  }
}
