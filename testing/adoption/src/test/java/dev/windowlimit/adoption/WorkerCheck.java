package dev.windowlimit.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * What each user's worker does, beside a gateway with which it shares the channels of
 * shared-channels.yml. Run by scripts/adoption.
 */
@ParameterizedClass
@MethodSource("dev.windowlimit.adoption.UserProject#gateways")
record WorkerCheck(UserProject project) {
  private static final int EXIT_CODE_AFTER_SIGTERM = 143;
  // Far more virtual threads than the JVM would ever give carriers to.
  private static final int CROWD = 2000;

  private static RedisServer redis;
  private static Provider provider;
  private static UserGateway gateway;
  private static UserWorker worker;

  @BeforeParameterizedClassInvocation
  static void start(UserProject project) {
    System.out.println("Testing " + project.worker());
    provider = Provider.start();
    redis = RedisServer.start();
    gateway = UserGateway.launch(project, "shared", redis, provider);
    worker = UserWorker.launch(project.worker(), redis, provider);
    gateway.awaitStart();
    worker.awaitStart();
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    String logs = gateway.log() + worker.log();
    worker.close();
    gateway.close();
    redis.close();
    provider.close();
    assertThat(logs).doesNotContain(" ERROR ");
  }

  @Test
  void togetherTheyStayWithinTheLimit() {
    Load requests = Load.to(gateway.url("/busy")).burst(250).start();
    String calls = worker.work("send busy 250 1 PT1M");

    assertThat(calls).isEqualTo("{200=250}");
    assertThat(requests.await()).extracting(Call::status).containsOnly(200);
    Arrivals arrivals = provider.take("/busy");
    assertThat(arrivals.messages()).isEqualTo(500);
    assertThat(arrivals.worstWindow(Duration.ofSeconds(1))).isLessThanOrEqualTo(100);
  }

  @Test
  void eachIsRefusedBecauseOfTheOthersSends() {
    // Neither asks for as many as the five that the limit allows.
    String first = worker.work("send scarce 3 1 PT0S");
    List<Call> requests = Load.to(gateway.url("/scarce")).burst(3).run();
    String last = worker.work("send scarce 1 1 PT0S");

    assertThat(first).isEqualTo("{200=3}");
    assertThat(requests).extracting(Call::status).containsExactlyInAnyOrder(200, 200, 429);
    assertThat(last).isEqualTo("{QUOTA_EXCEEDED=1}");
    assertThat(provider.take("/scarce").messages()).isEqualTo(5);
  }

  @Test
  void theWorkersPauseStopsTheGatewaysRoute() {
    assertThat(gateway.post("/paused", "{}").status()).isEqualTo(200);

    worker.work("pause paused PT1H");
    Waiting.until(
        () -> gateway.post("/paused", "{}").status() != 200,
        Duration.ofSeconds(10),
        () -> "the pause");
    provider.take("/paused");
    Call refused = gateway.post("/paused", "{}");

    assertThat(refused.status()).isEqualTo(429);
    assertThat(refused.body()).contains("#temporary-reduced-capacity");
    assertThat(refused.headers().getInt("Retry-After")).isBetween(3500, 3620);
    assertThat(worker.work("send paused 1 1 PT0S")).isEqualTo("{REDUCED_CAPACITY=1}");
    assertThat(provider.take("/paused").messages()).isZero();
  }

  @Test
  void aCrowdOfThreadsIsServed() {
    // The crowd carries two windows' worth of messages.
    String calls = worker.work("send crowded " + CROWD + " 1 PT1M");

    assertThat(worker.work("thread")).isEqualTo("{virtual=1}");
    assertThat(calls).isEqualTo("{200=" + CROWD + "}");
    Arrivals arrivals = provider.take("/crowded");
    assertThat(arrivals.messages()).isEqualTo(CROWD);
    assertThat(arrivals.worstWindow(Duration.ofSeconds(1))).isLessThanOrEqualTo(1000);
  }

  @Test
  void itExitsByItselfWhenItsWorkIsDone() {
    try (RedisServer own = RedisServer.start();
        UserWorker brief = UserWorker.launch(project.worker(), own, provider)) {
      assertThat(brief.work("send full 1 1 PT1M")).isEqualTo("{200=1}");

      brief.closeInput();

      assertThat(brief.awaitExit()).as(brief.log()).isZero();
      assertThat(brief.log()).contains("Closed").doesNotContain(" ERROR ");
      assertThat(provider.take("/full").messages()).isEqualTo(1);
    }
  }

  @Test
  void sigtermReleasesEveryWaitingThread() {
    try (UserWorker stopped = UserWorker.launch(project.worker(), redis, provider)) {
      assertThat(stopped.work("send full 1 2000 PT1M")).isEqualTo("{200=1}");
      provider.take("/full");
      stopped.begin("send full " + CROWD + " 1 PT2H");
      stopped.awaitLog(CROWD + " threads wait");

      stopped.terminate();

      assertThat(stopped.awaitExit()).as(stopped.log()).isEqualTo(EXIT_CODE_AFTER_SIGTERM);
      assertThat(stopped.awaitResult()).isEqualTo("{UNAVAILABLE=" + CROWD + "}");
      assertThat(stopped.log()).contains("Closed").doesNotContain(" ERROR ");
      assertThat(provider.take("/full").messages()).isZero();
    }
  }
}
