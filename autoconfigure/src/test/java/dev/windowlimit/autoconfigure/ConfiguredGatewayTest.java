package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.Waiting;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** Settings reach the requests of a real gateway. */
class ConfiguredGatewayTest {

  private final Provider provider = Provider.start();

  @AfterEach
  void stopProvider() {
    provider.close();
  }

  @Test
  void theManualsExampleWorks() throws IOException {
    String yaml =
        DocumentedYamlTest.blocks("docs/configuration.md")
            .get(0)
            .replaceAll("http://\\w+\\.internal", provider.url());
    try (TestGateway gateway =
        TestGateway.with(yaml).property("WINDOW_LIMIT_SECRET", "secret").start()) {
      assertThat(policy(gateway.post("/app/send", "{}"))).isEqualTo("\"app\";q=2000;w=1");
      assertThat(policy(gateway.post("/wechat/send", "{}"))).isEqualTo("\"wechat\";q=60;w=60");

      for (String phone : new String[] {"13800138000", "+8613800138000", "138 0013 8000"}) {
        HttpResponse<String> sent = sms(gateway, "/sms/code", "\"" + phone + "\"");
        assertThat(sent.statusCode()).isEqualTo(200);
        assertThat(policy(sent)).contains("\"second\";q=200", "\"phone\";q=5", "\"system\";q=50");
      }
      HttpResponse<String> capped =
          sms(gateway, "/sms/bulk", "[\"13900139000\",\"13800138000,13800138000,13800138000\"]");
      assertThat(capped.statusCode()).isEqualTo(429);
      assertThat(capped.body()).contains("\"phone\"");
      assertThat(provider.take("/sms/bulk").list()).isEmpty();
    }
  }

  @Test
  void countingArgumentsKeepTheirCommasAndTheirEmptiness() {
    String yaml =
        """
        spring.cloud.gateway.server.webflux.routes:
        """
            + counting("usual", "")
            + counting("none", "separators: ''")
            + counting("comma", "separators: ', '")
            + counting("each", "count: 'query:n'")
            + counting("all", "broadcastWhen: 'json:party', broadcastSize: '1,000'");
    try (TestGateway gateway = TestGateway.start(yaml)) {
      String body = "{\"to\":\"a,b c d;e\",\"cc\":\"f\",\"party\":\"x\"}";

      assertThat(cost(gateway.post("/usual", body))).isEqualTo("4");
      assertThat(cost(gateway.post("/none", body))).isEqualTo("2");
      assertThat(cost(gateway.post("/comma", body))).isEqualTo("5");
      assertThat(cost(gateway.post("/each?n=3", body))).isEqualTo("12");
      assertThat(cost(gateway.post("/all", body))).isEqualTo("1004");
    }
  }

  @Test
  void aBeanCanSendUnderANamedChannelWhileTheApplicationStarts() {
    String yaml = "window-limit.channels.sms.limits.hour.rate: 5/1h";
    try (TestGateway gateway = TestGateway.start(yaml, SendsAtStartUp.class)) {
      assertThat(gateway.context().getBean("receipt")).isEqualTo("sent");
    }
  }

  static class SendsAtStartUp {

    @Bean
    String receipt(WindowLimiter limiter) {
      Sender sender = Sender.named("start-up").withMaxWait(Duration.ofSeconds(30));
      return limiter.send("sms", sender, Demand.of(1), Mono.just("sent")).block();
    }
  }

  @Test
  void closingAnswersTheQueueBeforeTheServerWaitsForIt() {
    String yaml =
        """
        spring.cloud.gateway.server.webflux.routes:
          - { id: slow, uri: %s, predicates: [ Path=/slow ], filters: [ "WindowLimit=1/1h, 2h" ] }
        """
            .formatted(provider.url());
    CompletableFuture<HttpResponse<String>> queued;
    try (TestGateway gateway = TestGateway.start(yaml)) {
      assertThat(gateway.post("/slow", "{}").statusCode()).isEqualTo(200);
      queued = gateway.postAsync("/slow", "{}");
      ChannelLimiter limiter = gateway.bean(ChannelRegistry.class).all().get(0);
      Waiting.until(() -> limiter.queued() == 1, Duration.ofSeconds(30), () -> "a queued request");
    }

    assertThat(queued.join().statusCode()).isEqualTo(503);
  }

  @Test
  @ExtendWith(OutputCaptureExtension.class)
  void aMistakeEndsStartUpWithAdvice(CapturedOutput output) {
    assertThatException()
        .isThrownBy(() -> TestGateway.start("window-limit.channels.sms.limits.a.rate: 200"));

    assertThat(output)
        .containsSubsequence(
            "Description:",
            "window-limit.channels.sms.limits.a.rate is '200'.",
            "Action:",
            "Write a rate as n/window");
  }

  @Test
  void switchedOffItForwardsEverythingWhateverElseIsWritten() {
    String yaml =
        """
        window-limit: { enabled: off, chanels: mistaken }
        spring.cloud.gateway.server.webflux.routes:
          - { id: closed, uri: %1$s, predicates: [ Path=/closed ], filters: [ WindowLimit=0/1s ] }
          - { id: wrong, uri: %1$s, predicates: [ Path=/wrong ], filters: [ WindowLimit=lots ] }
        """
            .formatted(provider.url());
    try (TestGateway gateway = TestGateway.start(yaml)) {
      assertThat(gateway.post("/closed", "{}").statusCode()).isEqualTo(200);
      assertThat(gateway.post("/wrong", "{}").statusCode()).isEqualTo(200);
      Mono<String> sent =
          gateway
              .bean(WindowLimiter.class)
              .send("sms", Sender.named("a"), Demand.of(1), Mono.just("sent"));
      assertThat(sent.block()).isEqualTo("sent");
    }
  }

  private String counting(String id, String arguments) {
    return """
      - id: %1$s
        uri: %2$s
        predicates: [ Path=/%1$s ]
        filters:
          - name: WindowLimit
            args: { limit: 5000/1h, max-wait: 30s, recipients: [ "json:to", "json:cc" ], %3$s }
    """
        .formatted(id, provider.url(), arguments);
  }

  private static HttpResponse<String> sms(TestGateway gateway, String path, String to) {
    return gateway.post(path, "{\"to\":" + to + "}", "X-System", "billing");
  }

  private static String policy(HttpResponse<String> response) {
    return String.join(", ", response.headers().allValues("RateLimit-Policy"));
  }

  private static String cost(HttpResponse<String> response) {
    return response.headers().firstValue("RateLimit").orElseThrow().replaceAll(".*;c=", "");
  }
}
