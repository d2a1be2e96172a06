package dev.windowlimit.autoconfigure;

import static dev.windowlimit.testing.Provider.ACCEPTED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.testing.Provider;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import reactor.core.publisher.Mono;

/** A waiting request is charged for more than its body. */
class QueuedBytesTest {
  private static final int REQUESTS = 150;

  private static final String YAML =
      """
      window-limit:
        max-body-size: 1MB
        max-queued-bytes: 1MB
        channels.sms.limits.main.rate: 1000/1h
      spring.cloud.gateway.server.webflux.routes:
        - id: sms
          uri: ${provider}
          predicates: [ Path=/sms ]
          filters: [ { name: WindowLimit, args: { channel: sms, max-wait: 2h } } ]
        - id: other
          uri: ${provider}
          predicates: [ Path=/other ]
          filters: [ WindowLimit=9/1s ]
      """;

  @ParameterizedTest
  @CsvSource({"0, 50, 100", "3000, 20, 35"})
  void requestsWithNoBodyFillTheBudgetAndAnotherChannelIsStillServed(
      int query, int least, int most) {
    try (Provider provider = Provider.start();
        TestGateway gateway = TestGateway.with(YAML).property("provider", provider.url()).start()) {
      ChannelRegistry registry = gateway.bean(ChannelRegistry.class);
      ChannelLimiter sms = registry.named("sms").orElseThrow();
      sms.pause(Duration.ofHours(1)).join();
      String path = "/sms?q=" + "x".repeat(query);

      List<CompletableFuture<HttpResponse<String>>> flood =
          Stream.generate(() -> gateway.postAsync(path, "")).limit(REQUESTS).toList();
      Operated.await(
          "a place or an answer for each",
          () ->
              sms.queued() + flood.stream().filter(CompletableFuture::isDone).count() == REQUESTS);

      assertThat(sms.queued()).isBetween(least, most);
      assertThat(flood.stream().filter(CompletableFuture::isDone).map(CompletableFuture::join))
          .allMatch(
              answer -> answer.statusCode() == 429 && answer.body().contains("max-queued-bytes"));
      assertThat(gateway.post("/other", "{}").statusCode()).isEqualTo(200);

      sms.resume().join();
      flood.forEach(CompletableFuture::join);
      Operated.await("no bytes", () -> registry.budget().held() == 0);
    }
  }

  @Test
  void recipientsCountUntilTheProviderReplies() {
    String yaml =
        """
        window-limit:
          max-body-size: 1MB
          max-queued-bytes: 1MB
          redis-timeout: 30s
          channels.sms.limits.phone: { rate: 99/1h, per: recipient }
        spring.cloud.gateway.server.webflux.routes:
          - id: sms
            uri: ${provider}
            predicates: [ Path=/sms ]
            filters: [ { name: WindowLimit, args: { channel: sms, recipients: "json:to" } } ]
        """;
    String phones = IntStream.range(0, 4000).boxed().toList().toString();
    String body = "{\"to\":" + phones + "}";
    CompletableFuture<Void> arrived = new CompletableFuture<>();
    CompletableFuture<Provider.Reply> reply = new CompletableFuture<>();
    try (Provider provider = Provider.start();
        TestGateway gateway = TestGateway.with(yaml).property("provider", provider.url()).start()) {
      provider.answer(
          "/sms", _ -> arrived.complete(null) ? Mono.fromFuture(reply) : Mono.just(ACCEPTED));
      CompletableFuture<HttpResponse<String>> open = gateway.postAsync("/sms", body);
      Operated.await("the first request", arrived::isDone);

      HttpResponse<String> second = gateway.post("/sms", body);
      reply.complete(ACCEPTED);

      assertThat(second.statusCode()).isEqualTo(429);
      assertThat(second.body()).contains("max-queued-bytes");
      assertThat(open.join().statusCode()).isEqualTo(200);
      Operated.await("no bytes", () -> gateway.bean(ChannelRegistry.class).budget().held() == 0);
      assertThat(gateway.post("/sms", body).statusCode()).isEqualTo(200);
    }
  }
}
