package dev.windowlimit.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The gateway's {@code FirstReleaseProgram} does what it did then. Run by scripts/adoption. */
@ParameterizedClass
@MethodSource("dev.windowlimit.adoption.UserProject#gateways")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
record FirstReleaseCheck(UserProject project) {
  private static RedisServer redis;
  private static Provider provider;
  private static UserGateway gateway;

  @BeforeParameterizedClassInvocation
  static void start(UserProject project) {
    System.out.println("Testing the first release's program in " + project);
    provider = Provider.start();
    redis = RedisServer.start();
    gateway = UserGateway.launch(project, "first-release", redis, provider);
    gateway.awaitStart();
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    String log = gateway.log();
    gateway.close();
    redis.close();
    provider.close();
    assertThat(log).doesNotContain(" ERROR ");
  }

  @Test
  void aSenderSharesItsChannelWithARouteFromTheDsl() {
    assertSent(send("sms/campaigns?to=a,b,c,d,e,f,g"));

    Map<String, Object> capped = send("sms/codes?to=h,a");
    Call samePhone = gateway.post("/codes", "{\"to\":[\"b\"]}");
    Call fromTheReserve = gateway.post("/codes", "{\"to\":[\"h\",\"i\",\"j\"]}");

    assertRefusedBy(capped, "phone");
    assertThat(capped).containsEntry("recipients", List.of(1));
    assertThat(samePhone.status()).isEqualTo(429);
    assertThat(fromTheReserve.status()).isEqualTo(200);
    assertRefusedBy(send("sms/codes?to=k"), "hour");
    assertThat(provider.take("/sms").list()).hasSize(1);
    assertThat(provider.take("/codes").list()).hasSize(1);
  }

  @Test
  void onlyHighPriorityUsesTheReserve() {
    assertSent(send("push/plain?messages=3"));

    assertRefusedBy(send("push/plain?messages=2"), "hour");
    assertSent(send("push/codes?messages=2"));
    assertThat(provider.take("/push").list()).hasSize(2);
  }

  @Test
  void eachPerValueHasItsOwnWindow() {
    assertSent(send("mail/plain?messages=3&system=billing"));

    assertRefusedBy(send("mail/plain?system=billing"), "system");
    assertSent(send("mail/plain?system=shop"));
    assertThat(provider.take("/mail").list()).hasSize(2);
  }

  @Test
  void aSenderThatMayWaitIsQueued() {
    List<Call> calls = Load.to(gateway.url("/send/chat/campaigns")).burst(12).run();

    calls.forEach(call -> assertSent(outcome(call)));
    Arrivals arrivals = provider.take("/chat");
    assertThat(arrivals.messages()).isEqualTo(12);
    assertThat(arrivals.worstWindow(Duration.ofSeconds(1))).isLessThanOrEqualTo(5);
  }

  @Test
  void aDryRunIsNeverRefused() {
    assertSent(send("trial/trial"));
    assertSent(send("trial/trial"));

    assertThat(provider.take("/trial").list()).hasSize(2);
  }

  @Test
  @Order(Integer.MAX_VALUE) // Redis stays away.
  void withoutRedisOnlyASenderThatAllowsItSends() {
    redis.kill();

    assertThat(send("voice/plain")).containsEntry("reason", "UNAVAILABLE");
    assertSent(send("voice/alarms"));
    assertThat(provider.take("/voice").list()).hasSize(1);
  }

  private static Map<String, Object> send(String channelAndSender) {
    return outcome(gateway.post("/send/" + channelAndSender, ""));
  }

  private static Map<String, Object> outcome(Call call) {
    assertThat(call.status()).as(call.body()).isEqualTo(200);
    return JsonPath.read(call.body(), "$");
  }

  private static void assertSent(Map<String, Object> outcome) {
    assertThat(outcome).containsEntry("reply", Provider.ACCEPTED.body());
  }

  private static void assertRefusedBy(Map<String, Object> outcome, String limit) {
    assertThat(outcome)
        .containsEntry("reason", "QUOTA_EXCEEDED")
        .containsEntry("limits", List.of(limit));
    assertThat((Integer) outcome.get("retryAfterSeconds")).isBetween(3500, 3620);
  }
}
