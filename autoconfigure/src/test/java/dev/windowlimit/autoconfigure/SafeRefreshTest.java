package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.lifecycle.ConfigurationGuard;
import dev.windowlimit.testing.Provider;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;

/** No refresh drops a limit, or blames a request that was waiting. */
@ExtendWith(OutputCaptureExtension.class)
class SafeRefreshTest {

  private static final String PHONE_CAP =
      "window-limit.channels.sms.limits.phone: { rate: 1/1h, per: recipient }\n";

  private final Provider provider = Provider.start();

  @AfterEach
  void stopProvider() {
    provider.close();
  }

  /** An open route is ready to take the traffic of a limited one that goes missing. */
  private String yaml(String moreArguments, String moreRoutes) {
    return """
    window-limit.redis-timeout: 10s
    window-limit.channels.sms.limits.hour: { rate: 100/1h }
    spring.cloud.gateway.server.webflux.routes:
      - { id: open, uri: %1$s, order: 9, predicates: [ Path=/** ] }
      - { id: team, uri: %1$s, predicates: [ Path=/team ], metadata: { team: a }, filters: [ WindowLimit=2/1h ] }
      - { id: other, uri: %1$s, predicates: [ Path=/other ], filters: [ WindowLimit=1/1h ] }
      - id: sms
        uri: %1$s
        predicates: [ Path=/sms ]
        filters: [ { name: WindowLimit, args: { channel: sms, max-wait: 10m%2$s } } ]
    %3$s
    """
        .formatted(provider.url(), moreArguments, moreRoutes);
  }

  private String teamRoute(String filter) {
    return "  - { id: new, uri: %s, predicates: [ Path=/new ], metadata: { team: a }, filters: [ %s ] }"
        .formatted(provider.url(), filter);
  }

  /** Takes in the new settings as a refresh does, but refreshes only the team's routes. */
  private static void refreshTeam(TestGateway gateway, String yaml) {
    gateway.write(yaml);
    gateway.bean(ContextRefresher.class).refreshEnvironment();
    gateway.context().publishEvent(new RefreshRoutesEvent(gateway, Map.of("team", "a")));
  }

  private static long passed(TestGateway gateway, String path) {
    return IntStream.range(0, 5).filter(i -> gateway.post(path, "{}").statusCode() == 200).count();
  }

  @ParameterizedTest
  @CsvSource({
    "WindowLimit=2/1x, true",
    "WindowLimit=2/1x, false",
    "NoSuchFilter, true",
    "'WindowLimit=1/1h, NoSuchFilter', false"
  })
  void aGroupWithAMistakeKeepsItsRoutes(String filter, boolean failOnError, CapturedOutput log) {
    try (TestGateway gateway =
        TestGateway.with(yaml("", ""))
            .property(
                "spring.cloud.gateway.server.webflux.fail-on-route-definition-error", failOnError)
            .start()) {
      refreshTeam(gateway, yaml("", teamRoute(filter)).replace("=2/1h", "=4/1h"));

      assertThat(passed(gateway, "/team")).isEqualTo(2);
      assertThat(log.getAll()).containsOnlyOnce(ConfigurationGuard.REFUSED);

      refreshTeam(gateway, yaml("", teamRoute("WindowLimit=3/1h")));

      assertThat(passed(gateway, "/new")).isEqualTo(3);
      assertThat(passed(gateway, "/team")).isZero();
    }
  }

  @Test
  void aGroupsRefreshLeavesTheOtherRoutesAsTheyAre(CapturedOutput log) {
    try (TestGateway gateway = TestGateway.start(yaml("", ""))) {
      refreshTeam(gateway, yaml("", "").replace("=1/1h", "=5/1h").replace("=2/1h", "=3/1h"));
      assertThat(passed(gateway, "/team")).isEqualTo(3);
      assertThat(passed(gateway, "/other")).isEqualTo(1);

      // The route that is in force could not tell a cap who the recipients are.
      refreshTeam(gateway, PHONE_CAP + yaml(", recipients: 'json:to'", ""));

      assertThat(log).contains("stay in force. Route 'sms': recipients is missing");
      assertThat(passed(gateway, "/sms")).isEqualTo(5);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void waitingRequestsAreReadAgainForNewLimits(boolean capped) {
    try (TestGateway gateway = TestGateway.start(yaml("", ""))) {
      ChannelLimiter sms = gateway.bean(ChannelRegistry.class).named("sms").orElseThrow();
      sms.pause(Duration.ofMinutes(5)).join();
      List<CompletableFuture<HttpResponse<String>>> waiting =
          IntStream.range(0, 20)
              .mapToObj(i -> gateway.postAsync("/sms", "{\"to\":" + i + "}", "X-System", "s" + i))
              .toList();
      CompletableFuture<HttpResponse<String>> bare = gateway.postAsync("/sms", "{}");
      await().until(() -> sms.queued() == 21);

      String perSystem =
          "window-limit.channels.sms.limits.system: { rate: 1/1h, per: 'header:X-System' }\n";
      assertThat(
              gateway.refresh(
                  capped
                      ? PHONE_CAP + yaml(", recipients: 'json:to'", "")
                      : perSystem + yaml("", "")))
          .isTrue();
      sms.resume().join();

      assertThat(waiting).allMatch(answer -> answer.join().statusCode() == 200);
      assertThat(bare.join().statusCode()).isEqualTo(429);
      assertThat(bare.join().body()).contains("limits changed while this request waited");
      assertThat(gateway.post("/sms", "{\"to\":7}", "X-System", "s7").statusCode()).isEqualTo(429);
    }
  }
}
