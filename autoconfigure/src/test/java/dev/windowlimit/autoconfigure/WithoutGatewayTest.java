package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.redis.RedisLink;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextAware;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import reactor.core.publisher.Mono;

/** The limiter's own wiring, from start-up to shutdown. */
@ExtendWith(OutputCaptureExtension.class)
class WithoutGatewayTest {

  private static final String RATE = "window-limit.channels.sms.limits.hourly.rate=";
  private static final Sender SENDER = Sender.named("worker");

  private final ApplicationContextRunner worker = worker(RedisServer.shared().port());

  static ApplicationContextRunner worker(int redisPort) {
    return new ApplicationContextRunner()
        .withConfiguration(AutoConfigurations.of(WindowLimitAutoConfiguration.class))
        .withPropertyValues(
            "spring.data.redis.host=" + Loopback.HOST,
            "spring.data.redis.port=" + redisPort,
            "window-limit.redis-timeout=5s",
            "window-limit.key-prefix=test-" + UUID.randomUUID(),
            RATE + "2/1h");
  }

  @Test
  void aMistakeStopsStartUp() {
    worker
        .withPropertyValues(RATE + "many")
        .run(context ->
            assertThat(Contexts.advice(context.getStartupFailure()))
                .contains("hourly.rate is 'many'"));
  }

  @Test
  void switchedOffItSendsEverythingAndLeavesRedisAlone(CapturedOutput log) {
    worker
        .withPropertyValues("window-limit.enabled=false")
        .run(context -> {
          WindowLimiter limiter = context.getBean(WindowLimiter.class);
          limiter.pause("sms", Duration.ofHours(1));
          assertThat(outcome(limiter, 100)).isEqualTo("sent");
          assertThat(context).doesNotHaveBean(RedisLink.class);
          assertThat(log.getAll()).contains("nothing is limited");
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void backsOffForTheApplicationsOwnBean(boolean enabled) {
    WindowLimiter own = WindowLimiter.unlimited();
    worker
        .withPropertyValues("window-limit.enabled=" + enabled)
        .withBean("own", WindowLimiter.class, () -> own)
        .run(context -> assertThat(context).getBean(WindowLimiter.class).isSameAs(own));
  }

  @Test
  void aRefreshChangesTheChannelsUnlessItHasAMistake(CapturedOutput log) {
    worker.run(context -> {
      WindowLimiter limiter = context.getBean(WindowLimiter.class);
      assertThat(outcome(limiter, 2)).isEqualTo("sent");

      refresh(context, RATE + "many");
      assertThat(log.getAll()).contains("stay in force", "hourly.rate is 'many'");
      assertThat(outcome(limiter, 1)).isEqualTo("QUOTA_EXCEEDED");

      refresh(context, RATE + "3/1h");
      assertThat(outcome(limiter, 1)).isEqualTo("sent");
      assertThat(outcome(limiter, 1)).isEqualTo("QUOTA_EXCEEDED");
    });
  }

  /** The phases are those of a Kafka container, a server's graceful shutdown and an executor. */
  @ParameterizedTest
  @ValueSource(ints = {Integer.MAX_VALUE - 100, Integer.MAX_VALUE - 1024, Integer.MAX_VALUE / 2})
  void othersCanSendWhileTheyStartAndStop(int phase) {
    List<String> outcomes = new CopyOnWriteArrayList<>();
    worker
        .withPropertyValues(RATE + "9/1h")
        .withBean(Container.class, phase, outcomes)
        .run(context -> {
          context.stop();
          context.start();
        });
    assertThat(outcomes).containsExactly("sent", "sent", "sent", "sent");
  }

  @Test
  void switchedOffItSaysSoEvenIfNobodyAsksForItsBean(CapturedOutput log) {
    worker
        .withPropertyValues("window-limit.enabled=false")
        .withInitializer(context ->
            context.addBeanFactoryPostProcessor(new LazyInitializationBeanFactoryPostProcessor()))
        .withBean("own", WindowLimiter.class, WindowLimiter::unlimited)
        .run(context -> assertThat(log.getAll()).containsOnlyOnce("nothing is limited"));
  }

  @Test
  void thoseWhoStillWaitAtTheEndAreRefused() {
    worker.run(context -> {
      WindowLimiter limiter = context.getBean(WindowLimiter.class);
      limiter.pause("sms", Duration.ofMinutes(5));
      Sender patient = SENDER.withMaxWait(Duration.ofHours(1));
      var waiting = limiter.send("sms", patient, Demand.of(1), Mono.just("sent")).toFuture();
      var sms = context.getBean(ChannelRegistry.class).named("sms").orElseThrow();
      Operated.await("a waiter", () -> sms.queued() == 1);

      context.stop();
      assertThatThrownBy(waiting::join)
          .cause()
          .isInstanceOfSatisfying(
              RefusedException.class,
              e -> assertThat(e.refusal().reason()).isEqualTo(Reason.UNAVAILABLE));

      context.close();
      limiter.pause("sms", Duration.ofMinutes(5));
      assertThat(outcome(limiter, 1)).isEqualTo("UNAVAILABLE");
    });
  }

  private static void refresh(ConfigurableApplicationContext context, String setting) {
    TestPropertyValues.of(setting).applyTo(context);
    context.publishEvent(new EnvironmentChangeEvent(Set.of()));
  }

  private static String outcome(WindowLimiter limiter, int messages) {
    try {
      return limiter.call("sms", SENDER, Demand.of(messages), () -> "sent");
    } catch (RefusedException e) {
      return e.refusal().reason().name();
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  /** Finds the limiter late, as a listener container does, so only its phase orders the two. */
  static final class Container implements SmartLifecycle, ApplicationContextAware {
    private final int phase;
    private final List<String> outcomes;
    private WindowLimiter limiter;
    private boolean running;

    Container(int phase, List<String> outcomes) {
      this.phase = phase;
      this.outcomes = outcomes;
    }

    @Override
    public void setApplicationContext(ApplicationContext context) {
      limiter = context.getBean(WindowLimiter.class);
    }

    @Override
    public void start() {
      outcomes.add(outcome(limiter, 1));
      running = true;
    }

    @Override
    public void stop() {
      outcomes.add(outcome(limiter, 1));
      running = false;
    }

    @Override
    public boolean isRunning() {
      return running;
    }

    @Override
    public int getPhase() {
      return phase;
    }
  }
}
