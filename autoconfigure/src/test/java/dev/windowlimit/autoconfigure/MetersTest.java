package dev.windowlimit.autoconfigure;

import static dev.windowlimit.autoconfigure.Operated.await;
import static dev.windowlimit.autoconfigure.Operated.messages;
import static dev.windowlimit.autoconfigure.Operated.to;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.metrics.Meters;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.TcpProxy;
import dev.windowlimit.testing.Waiting;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.core.instrument.search.Search;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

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
      await("half of the limit", () -> usage(registry, "hourly") == 0.5);
      assertThat(redisCalls(registry, "answered")).isPositive();

      long failedBefore = redisCalls(registry, "failed");
      redis.refuse();
      redis.cut();
      assertThat(gateway.post("/app", "{}").statusCode()).isEqualTo(503);
      assertThat(messages(gateway, "app", false, "unavailable")).isEqualTo(1);
      assertThat(redisCalls(registry, "failed")).isGreaterThan(failedBefore);
      await("an unknown use", () -> Double.isNaN(usage(registry, "hourly")));
      assertThat(gateway.get("/actuator/prometheus").body())
          .contains("window_limit_usage")
          .doesNotContain("13900139000", "13800138000", "a secret for tests");
    }
  }

  @Test
  void tagsTheCallersThatHaveAWeightAndNoOthers() {
    try (TestGateway gateway = Operated.sharedGateway(provider).start()) {
      MeterRegistry registry = gateway.bean(MeterRegistry.class);
      await("the routes' meters", () -> tags(registry, "route").size() == 4);
      assertThat(messagesOf(registry, "billing", "passed")).isZero();

      gateway.post("/codes", to(2), "X-System", "billing");
      gateway.post("/codes", to(1), "X-System", "a-stranger");
      gateway.post("/codes", to(3));
      Operated.sendAfterQueueing(gateway, to(1), () -> {}, "X-System", "news");
      gateway.post("/codes", to(5), "X-System", "billing");
      gateway.post("/codes", "{broken");
      gateway.post("/app", "{}", "X-System", "billing");

      assertThat(messagesOf(registry, "billing", "passed")).isEqualTo(2);
      assertThat(messagesOf(registry, "billing", "refused")).isEqualTo(5);
      assertThat(messagesOf(registry, "other", "passed")).isEqualTo(1 + 3);
      assertThat(messagesOf(registry, "other", "invalid")).isEqualTo(1);
      assertThat(messagesOf(registry, "news", "delayed")).isEqualTo(1);
      assertThat(waitsOf(registry, "news")).isEqualTo(1);
      assertThat(waitsOf(registry, "billing")).isZero();
      assertThat(gateway.get("/actuator/prometheus").body())
          .containsPattern("messages_total\\{caller=\"billing\",.*\"passed\",route=\"codes\"} 2.0")
          .containsPattern("messages_total\\{caller=\"\",.*\"passed\",route=\"app\"} 1.0")
          .doesNotContain("a-stranger");
    }
  }

  @Test
  void callersAndSlotsComeAndGoWithARefresh() {
    try (TestGateway gateway = Operated.gateway(provider).start()) {
      MeterRegistry registry = gateway.bean(MeterRegistry.class);
      String shared = Operated.sharedYaml(provider.url());
      Sender job = Sender.named("job").withMaxWait(Duration.ofMinutes(1));
      gateway
          .bean(WindowLimiter.class)
          .send("sms", job, Demand.to(List.of("a")), Mono.empty())
          .block();

      assertThat(gateway.refresh(shared)).isTrue();
      assertThat(callers(registry, "codes")).containsExactly("billing", "news", "other");
      assertThat(callers(registry, "job")).containsExactly("billing", "news", "other");
      assertThat(callers(registry, "app")).containsExactly("");
      assertThat(tags(registry, "limit")).contains("max-concurrent");
      gateway.post("/codes", to(2), "X-System", "billing");

      Operated.sendAfterQueueing(
          gateway,
          to(3),
          () -> gateway.refresh(shared.replace("news", "shop")),
          "X-System",
          "news");
      assertThat(callers(registry, "codes")).containsExactly("billing", "other", "shop");
      assertThat(messagesOf(registry, "billing", "passed")).isEqualTo(2);
      assertThat(messagesOf(registry, "other", "delayed")).isEqualTo(3);
      assertThat(waitsOf(registry, "shop")).isZero();

      assertThat(gateway.refresh(Operated.yaml(provider.url()))).isTrue();
      assertThat(tags(registry, "caller")).containsExactly("");
      assertThat(tags(registry, "limit")).containsExactly("app", "hourly", "sms");
    }
  }

  @Test
  void showsTheShareOfSlotsInUse() {
    try (TestGateway gateway = Operated.sharedGateway(provider).start()) {
      MeterRegistry registry = gateway.bean(MeterRegistry.class);

      Operated.sendWithSlowReply(
          gateway,
          provider,
          () -> await("one slot of four", () -> usage(registry, "max-concurrent") == 0.25));

      await("no slot", () -> usage(registry, "max-concurrent") == 0);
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

  private static double usage(MeterRegistry registry, String limit) {
    return registry.get("window.limit.usage").tag("limit", limit).gauge().value();
  }

  private static double messagesOf(MeterRegistry registry, String caller, String outcome) {
    return registry
        .get("window.limit.messages")
        .tags("route", "codes", "caller", caller, "outcome", outcome)
        .counter()
        .count();
  }

  private static long waitsOf(MeterRegistry registry, String caller) {
    return registry
        .get("window.limit.wait")
        .tags("route", "codes", "caller", caller)
        .timer()
        .count();
  }

  private static long redisCalls(MeterRegistry registry, String outcome) {
    return registry.get("window.limit.redis").tag("outcome", outcome).timer().count();
  }

  private static List<String> callers(MeterRegistry registry, String route) {
    return tags(Search.in(registry).tag("route", route).meters(), "caller");
  }

  private static List<String> tags(MeterRegistry registry, String key) {
    return tags(registry.getMeters(), key);
  }

  private static List<String> tags(Collection<Meter> meters, String key) {
    return meters.stream()
        .map(Meter::getId)
        .filter(id -> id.getName().startsWith("window.limit."))
        .map(id -> id.getTag(key))
        .filter(Objects::nonNull)
        .distinct()
        .sorted()
        .toList();
  }
}
