package dev.windowlimit.autoconfigure;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CACHED_REQUEST_BODY_ATTR;

import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.Provider;
import java.io.IOException;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.core.io.buffer.NettyDataBuffer;
import reactor.core.publisher.Mono;

/** Routes whose bodies the gateway caches before any of their filters run. */
class CachedBodyTest {
  private static final int MAX_BODY = 100 * 1024;
  private static final String CHUNKED = "Transfer-Encoding: chunked\r\n\r\n";

  private static final Provider PROVIDER = Provider.start();
  private static final AtomicInteger CACHED_BYTES = new AtomicInteger();
  private static TestGateway gateway;

  /** Applications rely on the cached body, as for a signature. */
  static final class Signer {
    @Bean
    @Order(0)
    GlobalFilter signer() {
      return (exchange, chain) -> {
        NettyDataBuffer cached = exchange.getAttribute(CACHED_REQUEST_BODY_ATTR);
        CACHED_BYTES.set(cached == null ? 0 : cached.readableByteCount());
        return chain.filter(exchange);
      };
    }
  }

  @BeforeAll
  static void start() {
    String yaml =
        """
        resilience4j.timelimiter.configs.default.timeout-duration: 1m
        window-limit: { max-body-size: 100KB, max-queued-bytes: 100KB, body-timeout: 2s }
        spring.cloud.gateway.server.webflux.routes:
          - id: retry
            uri: ${provider}
            predicates: [ Path=/retry ]
            filters:
              - &limit { name: WindowLimit, args: { limit: 100/1s, recipients: "json:to" } }
              - &retry { name: Retry, args: { retries: 1, methods: POST } }
          - id: breaker
            uri: ${provider}
            predicates: [ Path=/breaker ]
            filters:
              - *limit
              - { name: CircuitBreaker, args: { name: b, fallbackUri: "forward:/open" } }
          - { id: open, uri: "${provider}", predicates: [ Path=/open ], filters: [ *retry ] }
          - id: dry
            uri: ${provider}
            predicates: [ Path=/dry ]
            filters: [ { name: WindowLimit, args: { limit: 100/1s, dry-run: true } }, *retry ]
        """;
    gateway =
        TestGateway.with(yaml).property("provider", PROVIDER.url()).classes(Signer.class).start();
  }

  @AfterEach
  void nothingIsLeftHeld() {
    Operated.await("no bytes", () -> gateway.bean(ChannelRegistry.class).budget().held() == 0);
  }

  @AfterAll
  static void stop() {
    gateway.close();
    PROVIDER.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/retry", "/breaker"})
  void aBodyThatIsTooLargeIsRefusedBeforeItEnds(String path) throws IOException {
    String chunk = "%x\r\n%s\r\n".formatted(MAX_BODY + 1, " ".repeat(MAX_BODY + 1));

    assertThat(answerTo(path, CHUNKED + chunk))
        .startsWith("HTTP/1.1 413")
        .contains("max-body-size");
    assertThat(answerTo(path, "Content-Length: 999999999\r\n\r\n")).startsWith("HTTP/1.1 413");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/retry", "/breaker"})
  void aBodyThatStallsTimesOut(String path) throws IOException {
    assertThat(answerTo(path, CHUNKED + "1\r\n{\r\n")).startsWith("HTTP/1.1 408");
  }

  @Test
  void theLargestBodyIsStillCachedAndSentAgain() {
    AtomicInteger attempts = new AtomicInteger();
    PROVIDER.answer(
        "/retry",
        _ ->
            Mono.just(
                attempts.getAndIncrement() == 0 ? new Provider.Reply(500, "") : Provider.ACCEPTED));
    String json = "{\"to\":1}" + " ".repeat(MAX_BODY - 8);

    assertThat(gateway.post("/retry", json).statusCode()).isEqualTo(200);

    assertThat(PROVIDER.take("/retry").list()).hasSize(2);
    assertThat(CACHED_BYTES).hasValue(MAX_BODY);
  }

  @Test
  void anEmptyBodyInChunksIsAnswered() throws IOException {
    assertThat(answerTo("/retry", "Connection: close\r\n" + CHUNKED + "0\r\n\r\n"))
        .startsWith("HTTP/1.1 400")
        .contains("problem+json");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/open", "/dry"})
  void aRouteThatRefusesNothingIsLeftAlone(String path) {
    assertThat(gateway.post(path, " ".repeat(2 * MAX_BODY)).statusCode()).isEqualTo(200);
  }

  private static String answerTo(String path, String rest) throws IOException {
    try (Socket caller = new Socket(Loopback.HOST, gateway.port())) {
      caller.setSoTimeout(60_000);
      String request = "POST " + path + " HTTP/1.1\r\nHost: gateway\r\n" + rest;
      caller.getOutputStream().write(request.getBytes(US_ASCII));
      return new String(caller.getInputStream().readAllBytes(), US_ASCII);
    }
  }
}
