package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Provider;
import java.net.http.HttpResponse;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.route.RouteDefinition;
import org.springframework.cloud.gateway.route.RouteDefinitionWriter;
import reactor.core.publisher.Mono;

/** The windows are an hour long, so that nothing expires however slowly the test runs. */
@ExtendWith(OutputCaptureExtension.class)
class RefreshTest {

  private final Provider provider = Provider.start();

  @AfterEach
  void stopProvider() {
    provider.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/named", "/own"})
  void aChangedRateAppliesToTheHistoryKept(String path) {
    try (TestGateway gateway = TestGateway.start(yaml("100/1h", "100/1h"))) {
      assertThat(passed(gateway, path, 110)).isEqualTo(100);

      assertThat(gateway.refresh(yaml("100/1h", "100/1h"))).isTrue();
      assertThat(passed(gateway, path, 10)).isZero();

      assertThat(gateway.refresh(yaml("200/1h", "200/1h"))).isTrue();
      assertThat(passed(gateway, path, 110)).isEqualTo(100);

      assertThat(gateway.refresh(yaml("50/1h", "50/1h"))).isTrue();
      assertThat(passed(gateway, path, 10)).isZero();

      // Lowering the rate forgot none of the 200.
      assertThat(gateway.refresh(yaml("205/1h", "205/1h"))).isTrue();
      assertThat(passed(gateway, path, 10)).isEqualTo(5);
      assertThat(provider.take(path).list()).hasSize(205);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBadChangeLeavesAllOfThePreviousConfiguration(boolean failOnError, CapturedOutput output) {
    String raised = yaml("9/1h", "9/1h");
    Map<String, String> mistakes = new LinkedHashMap<>();
    mistakes.put(
        yaml("lots", "9/1h").replace("sms", "new"),
        "window-limit.channels.new.limits.hour.rate is 'lots'");
    mistakes.put(
        raised + "window-limit.max-recipient: 5", "window-limit.max-recipient is not a known key");
    mistakes.put(yaml("9/1h", "9"), "Route 'own': limit is '9'");
    mistakes.put(
        yaml("9/1h, pace: true", "9/1h").replace("max-wait: 30s", "max-wait: 0"),
        "Route 'named': max-wait is '0'");
    mistakes.put(
        raised.replace("channels.sms", "channels.text"), "Route 'named': channel is 'sms'");
    try (TestGateway gateway =
        TestGateway.with(yaml("2/1h", "3/1h"))
            .property(
                "spring.cloud.gateway.server.webflux.fail-on-route-definition-error", failOnError)
            .start()) {
      mistakes.forEach((yaml, message) -> {
        gateway.write(yaml);
        HttpResponse<String> answer = gateway.post("/actuator/refresh", "");

        assertThat(answer.statusCode()).isEqualTo(422);
        assertThat(answer.body()).contains(message);
        assertThat(output).contains("stay in force. " + message);
        assertThat(quota(gateway, "/named")).isEqualTo("\"hour\";q=2;w=3600");
        assertThat(quota(gateway, "/own")).isEqualTo("\"own\";q=3;w=3600");
      });

      gateway.write(yaml("9/1h", "8/1h"));
      HttpResponse<String> answer = gateway.post("/actuator/refresh", "");
      assertThat(answer.statusCode()).isEqualTo(200);
      assertThat(answer.body()).contains("window-limit.channels.sms.limits.hour.rate");
      assertThat(passed(gateway, "/named", 10)).isEqualTo(7);
      assertThat(passed(gateway, "/own", 10)).isEqualTo(5);
    }
  }

  @Test
  void aMistakeInAnotherFilterKeepsTheChannelsAsWellAsTheRoutes() {
    try (TestGateway gateway = TestGateway.start(yaml("2/1h", "2/1h"))) {
      String changed = yaml("9/1h", "9/1h").replace("filters: [", "filters: [ NoSuchFilter,");

      gateway.write(changed);

      assertThat(gateway.post("/actuator/refresh", "").statusCode()).isEqualTo(422);
      assertThat(passed(gateway, "/named", 5)).isEqualTo(2);
    }
  }

  @Test
  void aChannelAndItsRouteComeAndGoInOneRefresh() {
    String before = yaml("2/1h", "2/1h");
    String after = before.replace("sms", "push").replace("named", "new");
    try (TestGateway gateway = TestGateway.start(before)) {
      assertThat(passed(gateway, "/named", 1)).isEqualTo(1);

      assertThat(gateway.refresh(after)).isTrue();
      assertThat(passed(gateway, "/new", 5)).isEqualTo(2);
      assertThat(gateway.post("/named", "{}").statusCode()).isEqualTo(404);

      assertThat(gateway.refresh(before)).isTrue();
      assertThat(passed(gateway, "/named", 5)).isEqualTo(1);
    }
  }

  @Test
  void refreshingAGroupOfRoutesKeepsThemWhileAChannelIsWrong() {
    try (TestGateway gateway = TestGateway.start(yaml("2/1h", "2/1h"))) {
      gateway.write(yaml("lots", "2/1h"));
      gateway.bean(ContextRefresher.class).refreshEnvironment();

      gateway.context().publishEvent(new RefreshRoutesEvent(this, Map.of("group", "texts")));

      assertThat(passed(gateway, "/named", 5)).isEqualTo(2);
    }
  }

  @Test
  void aRouteFromARepositoryIsCheckedAndItsRateChanges() {
    try (TestGateway gateway = TestGateway.start(yaml("2/1h", "2/1h"))) {
      save(gateway, "WindowLimit=2/1h,30s");
      assertThat(passed(gateway, "/saved", 5)).isEqualTo(2);

      save(gateway, "WindowLimit=9/1h,30s,high");
      assertThat(passed(gateway, "/saved", 5)).isZero();

      save(gateway, "WindowLimit=3/1h,30s");
      assertThat(passed(gateway, "/saved", 5)).isEqualTo(1);

      save(gateway, null);
      assertThat(passed(gateway, "/saved", 5)).isEqualTo(5);
    }
  }

  @Test
  void globalSettingsWaitForARestart(CapturedOutput output) {
    String yaml = yaml("2/1h", "2/1h");
    try (TestGateway gateway = TestGateway.start(yaml + "window-limit.key-secret: ''")) {
      assertThat(passed(gateway, "/named", 5)).isEqualTo(2);

      assertThat(gateway.refresh(yaml + "window-limit.key-prefix: other")).isTrue();
      assertThat(output).contains("until a restart: [key-prefix, key-secret]");
      assertThat(passed(gateway, "/named", 5)).isZero();

      String capped = "window-limit.channels.text.limits.phone: { rate: 1/h, per: recipient }";
      assertThat(gateway.refresh(yaml + capped)).isFalse();
      assertThat(output).contains("key-secret was not set at start-up");
    }
  }

  /** The wait covers the first connection to Redis, and is too short for room to come free. */
  private String yaml(String named, String own) {
    return """
    window-limit.channels.sms.limits.hour: { rate: %s }
    spring.cloud.gateway.server.webflux.routes:
      - id: named
        uri: %s
        predicates: [ Path=/named ]
        metadata: { group: texts }
        filters: [ { name: WindowLimit, args: { channel: sms, max-wait: 30s } } ]
      - id: own
        uri: %2$s
        predicates: [ Path=/own ]
        filters: [ "WindowLimit=%s, 30s" ]
    """
        .formatted(named, provider.url(), own);
  }

  private void save(TestGateway gateway, String filter) {
    RouteDefinition route = new RouteDefinition("saved=" + provider.url() + ",Path=/saved");
    route.setFilters(filter == null ? null : List.of(new FilterDefinition(filter)));
    gateway.bean(RouteDefinitionWriter.class).save(Mono.just(route)).block();
    gateway.context().publishEvent(new RefreshRoutesEvent(this));
  }

  private static String quota(TestGateway gateway, String path) {
    return gateway.post(path, "{}").headers().firstValue("RateLimit-Policy").orElseThrow();
  }

  private static long passed(TestGateway gateway, String path, int requests) {
    return IntStream.range(0, requests)
        .map(i -> gateway.post(path, "{}").statusCode())
        .peek(status -> assertThat(status).isIn(200, 429))
        .filter(status -> status == 200)
        .count();
  }
}
