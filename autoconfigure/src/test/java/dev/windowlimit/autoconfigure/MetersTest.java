package dev.windowlimit.autoconfigure;

import static dev.windowlimit.autoconfigure.Operated.await;
import static dev.windowlimit.autoconfigure.Operated.messages;
import static dev.windowlimit.autoconfigure.Operated.to;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.metrics.Meters;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.TcpProxy;
import dev.windowlimit.testing.Waiting;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.config.MeterFilter;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;

class MetersTest {

  @AutoClose private final Provider provider = Provider.start();

  @Test
  void countsTheMessagesOfEachOutcome() throws Exception {
    try (TcpProxy redis = TcpProxy.to(RedisServer.shared().port());
        TestGateway gateway = Operated.gateway(provider).redisPort(redis.port()).start()) {
      MeterRegistry registry = gateway.bean(MeterRegistry.class);
      await("the routes' meters", () -> tags(registry, "route").size() == 4);
      assertThat(messages(gateway, "codes", false, "refused")).isZero();

      gateway.post("/codes", to(2));
      Operated.sendAfterQueueing(
          gateway,
          to(3),
          () -> {
            assertThat(registry.get("window.limit.queued").tag("channel", "sms").gauge().value())
                .isEqualTo(1);
            Waiting.sleep(Duration.ofMillis(50));
          });
      Operated.abandon(gateway);
      gateway.post("/codes", to(6));
      gateway.post("/codes", to(11));
      gateway.post("/codes", "{broken");

      assertThat(messages(gateway, "codes", false, "passed")).isEqualTo(2);
      assertThat(messages(gateway, "codes", false, "delayed")).isEqualTo(3);
      assertThat(messages(gateway, "codes", false, "abandoned")).isEqualTo(1);
      assertThat(messages(gateway, "codes", false, "refused")).isEqualTo(6);
      assertThat(messages(gateway, "codes", false, "invalid")).isEqualTo(11 + 1);
      Timer wait =
          registry
              .get("window.limit.wait")
              .tags("channel", "sms", "route", "codes", "priority", "high")
              .timer();
      assertThat(wait.count()).isEqualTo(1);
      assertThat(wait.totalTime(TimeUnit.MILLISECONDS)).isBetween(50.0, 120_000.0);
      await("half of the limit", () -> usage(registry) == 0.5);
      assertThat(redisCalls(registry, "answered")).isPositive();

      long failedBefore = redisCalls(registry, "failed");
      redis.refuse();
      redis.cut();
      assertThat(gateway.post("/app", "{}").statusCode()).isEqualTo(503);
      assertThat(messages(gateway, "app", false, "unavailable")).isEqualTo(1);
      assertThat(redisCalls(registry, "failed")).isGreaterThan(failedBefore);
      await("an unknown use", () -> Double.isNaN(usage(registry)));
      assertThat(gateway.get("/actuator/prometheus").body())
          .contains("window_limit_usage")
          .doesNotContain("13900139000", "13800138000", "a secret for tests");
    }
  }

  @Test
  void countsLossesByWhetherTheyCanBeMadeGood() {
    try (TestGateway gateway = Operated.gateway(provider).start()) {
      Meters meters = gateway.bean(Meters.class);

      List.of(true, false, false).forEach(meters::historyLost);

      assertThat(gateway.get("/actuator/prometheus").body())
          .contains(
              "window_limit_losses_total{restorable=\"true\"} 1.0",
              "window_limit_losses_total{restorable=\"false\"} 2.0");
    }
  }

  /** The limiter is at work while the other beans are still being made. */
  static final class EarlyLoss {
    EarlyLoss(Meters meters) {
      meters.historyLost(false);
    }
  }

  @Test
  void countsALossThatIsFoundDuringStartUp() {
    try (TestGateway gateway = Operated.gateway(provider).classes(EarlyLoss.class).start()) {
      assertThat(gateway.get("/actuator/prometheus").body())
          .contains("window_limit_losses_total{restorable=\"false\"} 1.0");
    }
  }

  @Test
  void metersComeAndGoWithChannelsLimitsAndRoutes() {
    try (TestGateway gateway = Operated.gateway(provider).start()) {
      MeterRegistry registry = gateway.bean(MeterRegistry.class);
      String yaml = Operated.yaml(provider.url());
      assertThat(tags(registry, "channel")).containsExactly("app", "route:sms", "sms");
      assertThat(tags(registry, "limit")).containsExactly("app", "hourly", "sms");
      gateway.post("/codes", to(2));

      assertThat(gateway.refresh(yaml.replace("hourly", "quota").replace("trial", "test")))
          .isTrue();
      await("the new route", () -> tags(registry, "route").contains("test"));
      assertThat(tags(registry, "limit")).containsExactly("app", "quota", "sms");
      assertThat(tags(registry, "route")).containsExactly("app", "codes", "sms", "test");
      assertThat(messages(gateway, "codes", false, "passed")).isEqualTo(2);

      gateway.refresh(
          "spring.cloud.gateway.server.webflux.routes: [ { id: sms, uri: '%s',"
                  .formatted(provider.url())
              + " predicates: [ Path=/namesake ], filters: [ WindowLimit=7/1h ] } ]");
      await("one channel", () -> tags(registry, "channel").equals(List.of("sms")));
      await("one route", () -> tags(registry, "route").equals(List.of("sms")));
      assertThat(tags(registry, "limit")).containsExactly("sms");
      gateway.post("/namesake", "{}");
      assertThat(messages(gateway, "sms", false, "passed")).isEqualTo(1);

      gateway.refresh("spring.cloud.gateway.server.webflux.routes: []");
      await("no channel", () -> tags(registry, "channel").isEmpty());
    }
  }

  @Test
  void aRegistryMayDependOnTheLimiter() {
    Contexts.gateway(Operated.yaml(provider.url()))
        .withPropertyValues("window-limit.key-secret=secret")
        .withUserConfiguration(FilterThatUsesTheLimiter.class)
        .run(context ->
            assertThat(tags(context.getBean(MeterRegistry.class), "channel")).contains("sms"));
  }

  static class FilterThatUsesTheLimiter {
    @Bean
    MeterFilter filter(WindowLimiter limiter) {
      return MeterFilter.accept();
    }
  }

  private static double usage(MeterRegistry registry) {
    return registry.get("window.limit.usage").tag("limit", "hourly").gauge().value();
  }

  private static long redisCalls(MeterRegistry registry, String outcome) {
    return registry.get("window.limit.redis").tag("outcome", outcome).timer().count();
  }

  private static List<String> tags(MeterRegistry registry, String key) {
    return registry.getMeters().stream()
        .map(Meter::getId)
        .filter(id -> id.getName().startsWith("window.limit."))
        .map(id -> id.getTag(key))
        .filter(Objects::nonNull)
        .distinct()
        .sorted()
        .toList();
  }
}
