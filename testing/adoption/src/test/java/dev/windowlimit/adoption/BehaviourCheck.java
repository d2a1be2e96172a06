package dev.windowlimit.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import reactor.core.publisher.Mono;

/** What each user's gateway does. Run by scripts/adoption. */
@ParameterizedClass
@MethodSource("dev.windowlimit.adoption.UserProject#gateways")
record BehaviourCheck(UserProject project) {
  private static RedisServer redis;
  private static Provider provider;

  /** Has just the README's YAML: 200/1s on /sms, with a wait of up to 5 s. */
  private static UserGateway readme;

  /** Has application-channels.yml, and a Redis that no test restarts. */
  private static UserGateway channels;

  private static RedisServer channelsRedis;

  @BeforeParameterizedClassInvocation
  static void start(UserProject project) {
    System.out.println("Testing " + project);
    provider = Provider.start();
    redis = RedisServer.start();
    channelsRedis = RedisServer.start();
    readme = UserGateway.launch(project, "default", redis, provider);
    channels = UserGateway.launch(project, "channels", channelsRedis, provider);
    readme.awaitStart();
    channels.awaitStart();
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    String logs = readme.log() + channels.log();
    readme.close();
    channels.close();
    redis.close();
    channelsRedis.close();
    provider.close();
    assertThat(logs).doesNotContain(" ERROR ");
  }

  @Test
  void theReadmeRouteQueuesABurst() {
    List<Call> calls = Load.to(readme.url("/sms/burst")).burst(450).run();

    Arrivals arrivals = provider.take("/sms/burst");
    assertThat(calls).extracting(Call::status).containsOnly(200);
    assertThat(arrivals.messages()).isEqualTo(450);
    assertThat(arrivals.worstWindow(Duration.ofSeconds(1))).isLessThanOrEqualTo(200);
    assertThat(calls.getFirst().headers().get("RateLimit-Policy")).isEqualTo("\"sms\";q=200;w=1");
  }

  @Test
  void theReadmeRouteHoldsRequestsWhileRedisRestarts() {
    assertThat(readme.post("/sms/before", "{}").status()).isEqualTo(200);

    redis.kill();
    Call duringOutage = readme.post("/sms/outage", "{}");
    redis.restart();
    Call afterwards = readme.post("/sms/afterwards", "{}");

    assertThat(duringOutage.status()).isEqualTo(503);
    assertThat(duringOutage.headers().get("Retry-After")).matches("\\d+");
    assertThat(provider.take("/sms/outage").messages()).isZero();
    assertThat(afterwards.status()).isEqualTo(200);
  }

  @Test
  void theExcessGetsAProblemAndATimeToRetry() {
    Call first = channels.post("/push/send", "{}");
    Load.to(channels.url("/push/send")).burst(2).run();
    Call refused = channels.post("/push/send", "{}");

    assertThat(first.headers().get("RateLimit")).matches("\"push\";a=2;w=\\d+;c=1");
    assertThat(provider.take("/push/send").messages()).isEqualTo(3);
    assertRefusedBy(refused, "push");
    assertThat(refused.headers().getInt("Retry-After")).isBetween(3500, 3620);
    assertThat(refused.headers().get("RateLimit-Policy")).isEqualTo("\"push\";q=3;w=3600");
    assertThat(refused.headers().get("RateLimit")).startsWith("\"push\";a=0;");
  }

  @Test
  void routesShareAChannelAndCountItsRecipients() {
    Call six = channels.post("/bulk/send", recipients(0, 6));
    Call samePhone = channels.post("/codes/send", "{\"to\":\"+86 138 0013 8000\"}");
    Call five = channels.post("/codes/send", recipients(6, 5));
    Call four = channels.post("/codes/send", recipients(6, 4));

    assertThat(six.status()).isEqualTo(200);
    assertRefusedBy(samePhone, "phone");
    assertRefusedBy(five, "hour");
    assertThat(four.status()).isEqualTo(200);
    assertThat(channels.post("/bulk/send", "{\"to\":[").status()).isEqualTo(400);
    assertThat(channels.post("/bulk/send", recipients(20, 11)).status()).isEqualTo(413);
    assertThat(provider.take("/bulk/send").list()).hasSize(1);
    assertThat(provider.take("/codes/send").list()).hasSize(1);
  }

  @Test
  void aHeaderGivesTheCount() {
    Call call = Load.to(channels.url("/counted/send")).messages(number -> 7).run().getFirst();

    assertThat(call.headers().get("RateLimit")).matches("\"counted\";a=3;w=\\d+;c=7");
  }

  @Test
  void aThrottleReplyPausesTheChannel() {
    String throttled = "{\"errcode\":45011}";
    provider.answer("/chat/throttled", arrival -> Mono.just(new Provider.Reply(200, throttled)));

    assertThat(channels.post("/chat/throttled", "{}").body()).isEqualTo(throttled);
    Waiting.until(
        () -> channels.post("/chat/send", "{}").body().contains("#temporary-reduced-capacity"),
        Duration.ofSeconds(10),
        () -> "the pause");
  }

  @Test
  void actuatorShowsChannelsAndMetersIfItIsThere() throws IOException {
    Load.to(channels.url("/watched/send")).burst(5).run();

    assertThat(provider.take("/watched/send").messages()).isEqualTo(2);
    if (project.hasActuator()) {
      assertThat(channels.get("/actuator/windowlimit")).contains("\"watched\"", "\"text\"");
      assertThat(channels.get("/actuator/windowlimit/watched")).contains("\"hour\"");
      assertThat(watchedMessages("passed")).isEqualTo(2);
      assertThat(watchedMessages("refused")).isEqualTo(3);
    }
  }

  @Test
  void aMistakeStopsStartUpAndIsNamed() {
    try (UserGateway gateway = UserGateway.launch(project, "mistake", redis, provider)) {
      assertThat(gateway.awaitExit()).isNotZero();
      assertThat(gateway.log())
          .contains("APPLICATION FAILED TO START", "misspelt", "max-wiat", "max-wait");
    }
  }

  private static void assertRefusedBy(Call call, String limit) {
    assertThat(call.status()).as(call.body()).isEqualTo(429);
    assertThat(call.headers().get("Content-Type")).startsWith("application/problem+json");
    assertThat(JsonPath.<String>read(call.body(), "type")).endsWith("#quota-exceeded");
    assertThat(JsonPath.<List<String>>read(call.body(), "violated-policies"))
        .containsExactly(limit);
  }

  private static String recipients(int first, int count) {
    List<String> phones =
        Stream.iterate(13_800_138_000L + first, phone -> phone + 1)
            .limit(count)
            .map(phone -> "\"" + phone + "\"")
            .toList();
    return "{\"to\":" + phones + "}";
  }

  private static double watchedMessages(String outcome) throws IOException {
    String meter = "/actuator/metrics/window.limit.messages?tag=channel:watched&tag=outcome:";
    return JsonPath.<Number>read(channels.get(meter + outcome), "measurements[0].value")
        .doubleValue();
  }
}
