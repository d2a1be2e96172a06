package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.Waiting;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import reactor.core.publisher.Mono;

/** The gateway that the tests of meters, traces and the endpoint share, and its traffic. */
final class Operated {

  static final String ONE = "{\"to\":[\"a\"]}";

  private Operated() {}

  /** The windows are long, so that nothing depends on when a test runs. A pause makes a queue. */
  static String yaml(String providerUrl) {
    return """
    management.endpoints.web.exposure.include: windowlimit, prometheus
    window-limit.channels.sms.limits:
      hourly: { rate: 10/1h }
      phone:
        rate: 50/1h
        per: recipient
        overrides: [ { match: [ "13800138000" ], rate: unlimited } ]
    spring.cloud.gateway.server.webflux.routes:
      - { id: app, uri: %1$s, predicates: [ Path=/app ], filters: [ WindowLimit=2/1h ] }
      - { id: sms, uri: %1$s, predicates: [ Path=/namesake ], filters: [ WindowLimit=7/1h ] }
      - id: codes
        uri: %1$s
        predicates: [ Path=/codes ]
        filters:
          - name: WindowLimit
            args: { channel: sms, recipients: "json:to", priority: high, max-wait: 5m }
      - id: trial
        uri: %1$s
        predicates: [ Path=/trial ]
        filters:
          - name: WindowLimit
            args: { channel: sms, recipients: "json:to", max-wait: 5m, dry-run: true }
    """
        .formatted(providerUrl);
  }

  /** The same, with callers and slots on the channel {@code sms}. */
  static String sharedYaml(String providerUrl) {
    return yaml(providerUrl)
        + """
        window-limit.channels.sms:
          max-concurrent: 4
          share-by: "header:X-System"
          weights: [ { match: billing, weight: 3 }, { match: news, weight: 0.5 } ]
        """;
  }

  static TestGateway.Builder gateway(Provider provider) {
    return patient(yaml(provider.url()));
  }

  static TestGateway.Builder sharedGateway(Provider provider) {
    return patient(sharedYaml(provider.url()));
  }

  /** Patient with Redis, so that a busy machine is not taken for an outage. */
  private static TestGateway.Builder patient(String yaml) {
    return TestGateway.with(yaml).property("window-limit.redis-timeout", "5s");
  }

  static String to(int recipients) {
    return "{\"to\":\"" + "13900139000,".repeat(recipients) + "\"}";
  }

  static ChannelLimiter sms(TestGateway gateway) {
    return gateway.bean(ChannelRegistry.class).named("sms").orElseThrow();
  }

  static double messages(TestGateway gateway, String route, boolean dryRun, String outcome) {
    return gateway
        .bean(MeterRegistry.class)
        .get("window.limit.messages")
        .tags("route", route, "dry.run", String.valueOf(dryRun), "outcome", outcome)
        .counter()
        .count();
  }

  /** Sends a request that queues until {@code meanwhile} has run. */
  static void sendAfterQueueing(
      TestGateway gateway, String body, Runnable meanwhile, String... headers) {
    sms(gateway).pause(Duration.ofMinutes(2)).join();
    CompletableFuture<HttpResponse<String>> answer = gateway.postAsync("/codes", body, headers);
    await("a queued request", () -> sms(gateway).queued() == 1);
    meanwhile.run();
    sms(gateway).resume().join();
    assertThat(answer.join().statusCode()).isEqualTo(200);
  }

  /** Sends a request that the provider answers when {@code meanwhile} has run. */
  static void sendWithSlowReply(TestGateway gateway, Provider provider, Runnable meanwhile) {
    CompletableFuture<Provider.Reply> reply = new CompletableFuture<>();
    provider.answer("/codes", _ -> Mono.fromFuture(reply));
    CompletableFuture<HttpResponse<String>> answer = gateway.postAsync("/codes", ONE);
    try {
      await("the request at the provider", () -> provider.take("/codes").messages() > 0);
      meanwhile.run();
    } finally {
      reply.complete(Provider.ACCEPTED);
    }
    assertThat(answer.join().statusCode()).isEqualTo(200);
  }

  /** Queues one message and hangs up. */
  static void abandon(TestGateway gateway) throws Exception {
    sms(gateway).pause(Duration.ofMinutes(2)).join();
    try (Socket caller = new Socket(Loopback.HOST, gateway.port())) {
      String head = "POST /codes HTTP/1.1\r\nHost: gateway\r\nContent-Length: " + ONE.length();
      caller.getOutputStream().write((head + "\r\n\r\n" + ONE).getBytes(StandardCharsets.UTF_8));
      await("a queued request", () -> sms(gateway).queued() == 1);
    }
    await("an empty queue", () -> sms(gateway).queued() == 0);
    sms(gateway).resume().join();
  }

  static void await(String what, BooleanSupplier condition) {
    Waiting.until(condition, Duration.ofSeconds(30), () -> what);
  }
}
