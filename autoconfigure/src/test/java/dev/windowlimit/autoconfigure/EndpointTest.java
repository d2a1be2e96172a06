package dev.windowlimit.autoconfigure;

import static dev.windowlimit.autoconfigure.Operated.await;
import static dev.windowlimit.autoconfigure.Operated.to;
import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.TcpProxy;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class EndpointTest {

  private static final String ENDPOINT = "/actuator/windowlimit";

  @AutoClose private final Provider provider = Provider.start();

  @Test
  void showsTheChannelsAndIsReadOnlyByDefault() {
    try (TestGateway gateway = Operated.gateway(provider).start()) {
      gateway.post("/codes", to(3));
      gateway.post("/namesake", "{}");

      String all = gateway.get(ENDPOINT).body();
      assertThat(JsonPath.<List<String>>read(all, "channels[*].id"))
          .containsExactly("route:app", "route:sms", "sms");
      assertThat(all).doesNotContain("13800138000", "13900139000");
      assertThat(read(gateway, "sms", "limits.hourly.rate")).isEqualTo("10/1h");
      assertThat(read(gateway, "sms", "limits.hourly.used")).isEqualTo(3);
      assertThat(read(gateway, "sms", "limits.phone.per")).isEqualTo(List.of("recipient"));
      assertThat(read(gateway, "sms", "limits.phone.overrides")).isEqualTo(1);
      assertThat(read(gateway, "route:sms", "limits.sms.used")).isEqualTo(1);
      assertThat(read(gateway, "app", "limits.app.rate")).isEqualTo("2/1h");
      assertProblem(gateway.get(ENDPOINT + "/smss"), 404, "no channel 'smss'");

      for (String action : List.of("pause", "resume", "reset")) {
        assertThat(steer(gateway, "sms/" + action, "{}").statusCode()).isEqualTo(404);
      }
      assertThat(read(gateway, "sms", "pausedSeconds")).isEqualTo(0);
      assertThat(read(gateway, "sms", "limits.hourly.used")).isEqualTo(3);
    }
  }

  @Test
  void showsTheWeightsAndTheRequestsOpenOnAllGateways() {
    try (TestGateway one = Operated.sharedGateway(provider).start();
        TestGateway other = Operated.sharedGateway(provider).keyPrefix(one.keyPrefix()).start()) {
      assertThat(read(one, "sms", "shareBy")).isEqualTo("header:x-system");
      assertThat(read(one, "sms", "weights")).isEqualTo(Map.of("billing", 3.0, "news", 0.5));
      assertThat(read(one, "sms", "maxConcurrent")).isEqualTo(4);
      assertThat(one.get(ENDPOINT + "/app").body())
          .contains("2/1h")
          .doesNotContain("shareBy", "weights", "maxConcurrent", "open");

      Operated.sendWithSlowReply(
          other, provider, () -> await("one open", () -> read(one, "sms", "open").equals(1)));
      await("none open", () -> read(one, "sms", "open").equals(0));
    }
  }

  @Test
  void pausesResumesAndResetsForAllGateways() {
    try (TestGateway one = steerable().start();
        TestGateway other = Operated.gateway(provider).keyPrefix(one.keyPrefix()).start()) {
      HttpResponse<String> paused = steer(one, "sms/pause", "{\"duration\":\"4m\"}");
      assertThat(JsonPath.<Integer>read(paused.body(), "pausedSeconds")).isBetween(200, 241);
      CompletableFuture<HttpResponse<String>> queued = other.postAsync("/codes", to(4));
      await("a backlog", () -> read(one, "sms", "backlog.messages").equals(4));
      assertThat(read(one, "sms", "queuedHere")).isEqualTo(0);
      assertThat(other.post("/namesake", "{}").statusCode()).isEqualTo(200);
      assertThat(provider.take("/codes").list()).isEmpty();

      assertThat(steer(one, "sms/resume", "").statusCode()).isEqualTo(200);
      assertThat(queued.join().statusCode()).isEqualTo(200);

      steer(one, "app/pause", "");
      assertThat((int) read(one, "app", "pausedSeconds")).isBetween(560, 601);
      assertThat(other.post("/app", "{}").body()).contains("temporary-reduced-capacity");
      steer(one, "app/resume", "{}");
      await("room after the pause", () -> other.post("/app", "{}").statusCode() == 200);
      assertThat(other.post("/app", "{}").statusCode()).isEqualTo(200);
      assertThat(other.post("/app", "{}").body()).contains("quota-exceeded");
      await("the sends to be reported", () -> read(other, "app", "limits.app.used").equals(2));

      assertThat(steer(one, "app/reset", "").statusCode()).isEqualTo(200);
      await("room after the reset", () -> other.post("/app", "{}").statusCode() == 200);
      assertThat(read(one, "sms", "limits.hourly.used")).isEqualTo(4);
    }
  }

  @Test
  void badInputIsNamedAndChangesNothing() {
    try (TestGateway gateway = steerable().start()) {
      assertProblem(steer(gateway, "smss/pause", ""), 404, "no channel 'smss'");
      assertProblem(steer(gateway, "sms/stop", ""), 400, "pause, resume or reset");
      assertProblem(steer(gateway, "sms/pause", "{\"duration\":30}"), 400, "one unit");
      assertProblem(steer(gateway, "sms/pause", "{\"duration\":\"\"}"), 400, "one unit");
      assertProblem(steer(gateway, "sms/pause", "{\"duration\":\"2d\"}"), 400, "1ms to 1d");
      assertProblem(steer(gateway, "sms/pause?duration=0", ""), 400, "1ms to 1d");
      assertProblem(steer(gateway, "sms/reset?duration=1m", ""), 400, "Only pause");
      assertThat(steer(gateway, "sms/pause", "{broken").statusCode()).isEqualTo(400);
      assertThat(read(gateway, "sms", "pausedSeconds")).isEqualTo(0);

      steer(gateway, "sms/pause?duration=1d", "");
      steer(gateway, "sms/pause?duration=1m", "");
      steer(gateway, "sms/reset", "");
      assertThat((int) read(gateway, "sms", "pausedSeconds")).isBetween(86_000, 86_401);
    }
  }

  @Test
  void withoutRedisItShowsWhatItKnowsAndKeepsNoCommandForLater() {
    try (TcpProxy redis = TcpProxy.to(RedisServer.shared().port());
        TestGateway gateway = steerable().redisPort(redis.port()).start()) {
      gateway.post("/codes", to(3));
      assertThat(read(gateway, "sms", "limits.hourly.used")).isEqualTo(3);
      redis.refuse();
      redis.cut();

      await("the outage", () -> read(gateway, "sms", "redisReachable").equals(false));
      assertThat(gateway.get(ENDPOINT).body())
          .contains("10/1h", "2/1h", "queuedHere")
          .doesNotContain("used", "pausedSeconds");
      assertProblem(steer(gateway, "sms/reset", ""), 503, "Nothing was changed");

      redis.accept();
      await("Redis", () -> read(gateway, "sms", "redisReachable").equals(true));
      assertThat(read(gateway, "sms", "limits.hourly.used")).isEqualTo(3);
    }
  }

  private TestGateway.Builder steerable() {
    return Operated.gateway(provider)
        .property("management.endpoint.windowlimit.access", "unrestricted");
  }

  private static HttpResponse<String> steer(TestGateway gateway, String path, String body) {
    return gateway.post(ENDPOINT + "/" + path, body);
  }

  private static Object read(TestGateway gateway, String channel, String path) {
    return JsonPath.read(gateway.get(ENDPOINT + "/" + channel).body(), path);
  }

  private static void assertProblem(HttpResponse<String> answer, int status, String cause) {
    assertThat(answer.body()).contains(cause);
    assertThat(answer.statusCode()).isEqualTo(status);
  }
}
