package dev.windowlimit.autoconfigure;

import static com.github.tomakehurst.wiremock.client.WireMock.aResponse;
import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathEqualTo;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.client.ResponseDefinitionBuilder;
import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.testing.Loopback;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.nio.charset.Charset;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.zip.DeflaterOutputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/**
 * Whatever does the sending after the filter, the provider's limit and its throttle replies hold.
 */
@ExtendWith(OutputCaptureExtension.class)
class WaysOfSendingTest {

  private static final String LIMIT = "{ name: WindowLimit, args: { channel: sms } }";
  private static final String RETRY = "{ name: Retry, args: { retries: 9, methods: POST } }";
  private static final String THROTTLED = "{\"errcode\":45011}";
  private static final AtomicInteger HANDSHAKES = new AtomicInteger();

  private static WireMockServer provider;
  private static DisposableServer sockets;
  private static TestGateway gateway;
  private static ChannelLimiter sms;

  private static String route(String id, String uri, String... filters) {
    return "  - { id: %s, uri: '%s', predicates: [ Path=/%1$s ], filters: [ %s ] }\n"
        .formatted(id, uri, String.join(", ", filters));
  }

  private static String direct(String id, String... filters) {
    return route(id, "${provider}", filters);
  }

  private static String breaker(String name, String fallback) {
    return "{ name: CircuitBreaker, args: { name: %s, statusCodes: 500, fallbackUri: 'forward:/%s' } }"
        .formatted(name, fallback);
  }

  private static String yaml() {
    return """
    resilience4j.timelimiter.configs.default.timeout-duration: 1m
    spring.cloud.gateway.server.webflux.redis-rate-limiter.include-headers: false
    window-limit:
      redis-timeout: 10s
      channels:
        sms:
          limits.main: { rate: 3/1h }
          back-off:
            - { status: 429, pause: 60s }
            - { field: "json:errcode", values: [ 45011, 频率过高 ], pause: 60s }
        brief.limits.main: { rate: 1/100ms }
    spring.cloud.gateway.server.webflux.routes:
    """
        + direct("plain", LIMIT)
        + direct("open")
        + direct("backup")
        + direct("open-retry", RETRY)
        + direct("open-answering", "SendAndAnswer")
        + direct("open-retry-status", RETRY, "SendAndSetStatus")
        + direct("open-retry-going-on", RETRY, "SendAndGoOn")
        + direct("open-retry-breaker", RETRY, breaker("retried", "broken"))
        + direct("retries-before", RETRY, RETRY, LIMIT)
        + route("retry-inside-status", "forward:/open-retry-status", LIMIT)
        + route("retry-inside-going-on", "forward:/open-retry-going-on", LIMIT)
        + route("retry-inside-breaker", "forward:/open-retry-breaker", LIMIT)
        + route("to-same", "forward:/plain", LIMIT)
        + route(
            "unrouted-socket",
            "ws://${sockets}",
            "{ name: WindowLimit, args: { channel: brief, max-wait: 5s } }",
            "AnswerLate")
        + direct("wide", "WindowLimit=1000/1h")
        + direct("closed", "WindowLimit=0/1h")
        + direct("replaced", LIMIT, "ReplaceRoute")
        + direct("answering", LIMIT, "SendAndAnswer")
        + direct("status", LIMIT, "SendAndSetStatus")
        + direct("going-on", LIMIT, "SendAndGoOn")
        + direct("failing", LIMIT, "SendAndFail")
        + direct("twice", LIMIT, "RouteTwice")
        + direct("too-early", "SendAndGoOn", LIMIT)
        + direct("retry-replaced", LIMIT, RETRY, "ReplaceRoute")
        + direct("retry-status", LIMIT, RETRY, "SendAndSetStatus")
        + direct("retry-going-on", LIMIT, RETRY, "SendAndGoOn")
        + direct("breaker-before", breaker("before", "backup"), LIMIT)
        + direct("breaker-after", LIMIT, breaker("after", "backup"))
        + direct("breaker-sorry", LIMIT, breaker("sorry", "sorry"))
        + direct(
            "stock",
            LIMIT,
            "{ name: RequestRateLimiter, args: { empty-key-status: 429, redis-rate-limiter.replenishRate: 1 } }")
        + route("to-route", "forward:/open", LIMIT)
        + route("to-limited", "forward:/wide", LIMIT)
        + route("to-closed", "forward:/closed", LIMIT)
        + route("to-answering", "forward:/open-answering", LIMIT)
        + route("to-controller", "forward:/controller", LIMIT)
        + route("retry-inside", "forward:/open-retry", LIMIT)
        + route("no-instance", "lb://nobody", LIMIT)
        + route("socket", "ws://${sockets}", LIMIT)
        + route(
            "brief-socket",
            "http://${sockets}",
            "{ name: WindowLimit, args: { channel: brief, max-wait: 5s } }");
  }

  @BeforeAll
  static void start() {
    provider = new WireMockServer(options().dynamicPort().bindAddress(Loopback.HOST));
    provider.start();
    sockets =
        HttpServer.create()
            .host(Loopback.HOST)
            .handle((request, response) -> {
              HANDSHAKES.incrementAndGet();
              return response.sendWebsocket(
                  (in, out) -> out.sendString(Mono.just("hello")).neverComplete());
            })
            .bindNow();
    gateway =
        TestGateway.with(yaml())
            .property("provider", provider.baseUrl())
            .property("sockets", Loopback.HOST + ":" + sockets.port())
            .classes(LaterFilters.class)
            .start();
    sms = gateway.bean(ChannelRegistry.class).named("sms").orElseThrow();
  }

  @AfterAll
  static void stop() {
    gateway.close();
    sockets.disposeNow();
    provider.stop();
  }

  @BeforeEach
  void startAfresh() {
    provider.resetAll();
    HANDSHAKES.set(0);
    answer(ok("{}"));
    sms.resume().join();
    await().until(() -> sms.reset().join().used().get("main") == 0);
  }

  private static void answer(ResponseDefinitionBuilder reply) {
    provider.stubFor(any(anyUrl()).willReturn(reply));
  }

  private static List<Integer> post(String path, int times) {
    return IntStream.range(0, times).mapToObj(i -> gateway.post(path, "{}").statusCode()).toList();
  }

  private static int arrivals() {
    return provider.getAllServeEvents().size();
  }

  private static boolean isPaused() {
    return !sms.status().join().pausedFor().isZero();
  }

  private static CompletableFuture<String> openSocket(String path) {
    CompletableFuture<String> greeting = new CompletableFuture<>();
    WebSocket.Listener listener =
        new WebSocket.Listener() {
          @Override
          public CompletableFuture<Void> onText(WebSocket socket, CharSequence text, boolean last) {
            greeting.complete(text.toString());
            return null;
          }
        };
    return TestGateway.CLIENT
        .newWebSocketBuilder()
        .buildAsync(URI.create("ws://" + Loopback.HOST + ":" + gateway.port() + path), listener)
        .thenCompose(socket -> greeting)
        .exceptionally(refused -> "refused");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/plain",
        "/replaced",
        "/answering",
        "/status",
        "/going-on",
        "/failing",
        "/twice",
        "/to-same",
        "/to-route",
        "/to-limited",
        "/to-answering",
        "/to-controller"
      })
  void theProviderSeesTheLimitAndNoMore(String path) {
    assertThat(post(path, 10)).endsWith(429);
    assertThat(arrivals()).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/retry-replaced",
        "/retry-status",
        "/retry-going-on",
        "/retry-inside",
        "/retry-inside-status",
        "/retry-inside-going-on",
        "/retry-inside-breaker",
        "/retries-before"
      })
  void eachRetryNeedsItsOwnRoom(String path) {
    answer(aResponse().withStatus(500));

    HttpResponse<String> refused = gateway.post(path, "{}");

    assertThat(arrivals()).isEqualTo(3);
    assertThat(refused.statusCode()).isEqualTo(429);
    assertThat(refused.body()).contains("quota-exceeded");
    assertThat(isPaused()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/plain",
        "/replaced",
        "/answering",
        "/to-route",
        "/to-limited",
        "/to-answering",
        "/to-controller"
      })
  void aCodeInTheReplyPausesTheChannel(String path) {
    post(path, 1);
    assertThat(isPaused()).isFalse();

    answer(ok(THROTTLED));

    assertThat(gateway.post(path, "{}").body()).isEqualTo(THROTTLED);
    assertThat(isPaused()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/replaced", "/answering", "/status", "/going-on", "/failing", "/to-controller"})
  void theRepliesStatusPausesTheChannel(String path) {
    answer(aResponse().withStatus(429));

    post(path, 1);

    await().until(WaysOfSendingTest::isPaused);
  }

  @Test
  void aReplyIsReadInItsCodingAndCharset() throws IOException {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (DeflaterOutputStream out = new DeflaterOutputStream(packed)) {
      out.write("{\"errcode\":\"频率过高\"}".getBytes(Charset.forName("GBK")));
    }
    answer(
        ok().withBody(packed.toByteArray())
            .withHeader("Content-Encoding", "deflate")
            .withHeader("Content-Type", "application/json;charset=GBK"));

    post("/plain", 1);

    assertThat(isPaused()).isTrue();
  }

  @Test
  void aReplyThatARuleCannotReadIsLoggedOnce(CapturedOutput log) {
    answer(ok("packed").withHeader("Content-Encoding", "compress"));

    assertThat(post("/plain", 2)).containsOnly(200);
    post("/replaced", 1);

    assertThat(log.getAll())
        .containsOnlyOnce(
            "Channel 'sms': A back-off rule cannot read a reply, because its Content-Encoding");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/breaker-before", "/breaker-after"})
  void aFallbackRouteIsNeitherChargedNorHeeded(String path) {
    answer(aResponse().withStatus(500));
    provider.stubFor(any(urlPathEqualTo("/backup")).willReturn(ok(THROTTLED)));

    assertThat(post(path, 3)).containsOnly(200);

    assertThat(arrivals()).isEqualTo(6);
    assertThat(isPaused()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/stock", "/to-closed", "/breaker-sorry"})
  void theGatewaysOwn429PausesNothing(String path) {
    answer(aResponse().withStatus(500));

    assertThat(post(path, 1)).containsExactly(429);

    assertThat(isPaused()).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"/stock, 429", "/no-instance, 503"})
  void whatTheGatewaysOwnFiltersTurnAwaySpendsNothing(String path, int status) {
    assertThat(post(path, 2)).containsOnly(status);

    await().until(() -> sms.status().join().used().get("main") == 0);
  }

  @Test
  void aFilterThatSendsBeforeTheLimiterIsNamedInTheLog(CapturedOutput log) {
    post("/too-early", 2);

    assertThat(log.getAll()).containsOnlyOnce("in front of WindowLimit on route 'too-early'");
  }

  @Test
  void aWebSocketsHandshakeIsOneRequest() {
    assertThat(IntStream.range(0, 6).mapToObj(i -> openSocket("/socket").join()))
        .containsExactly("hello", "hello", "hello", "refused", "refused", "refused");
    assertThat(HANDSHAKES).hasValue(3);
  }

  @Test
  void anOpenWebSocketHoldsNoRoom() {
    assertThat(IntStream.range(0, 3).mapToObj(i -> openSocket("/brief-socket").join()))
        .containsOnly("hello");
  }

  @Test
  void aWebSocketRouteThatAFilterAnswersHoldsNoRoom() {
    assertThat(post("/unrouted-socket", 3)).containsOnly(200);
  }

  @Test
  void aRefusedHandshakePausesTheChannel() {
    answer(aResponse().withStatus(429));

    var _ = openSocket("/plain");

    await().until(WaysOfSendingTest::isPaused);
  }

  @Test
  void aRouteThatSendsByJsonToGrpcStopsStartUp() {
    String yaml =
        "spring.cloud.gateway.server.webflux.routes:\n"
            + route("rpc", "http://localhost", "WindowLimit=1/1s", "JsonToGrpc");

    assertThatThrownBy(() -> TestGateway.start(yaml))
        .hasStackTraceContaining("Route 'rpc': WindowLimit cannot limit JsonToGrpc");
  }

  @Test
  void aFilterThatWouldRunAfterRoutingStopsStartUp() {
    assertThatThrownBy(() -> TestGateway.start("", Unordered.class))
        .hasStackTraceContaining("Route 'late': WindowLimit has no order");
  }

  static final class Unordered {
    @Bean
    RouteLocator late(WindowLimitGatewayFilterFactory factory) {
      var config = new WindowLimitGatewayFilterFactory.Config().limit("1/1s");
      config.setRouteId("late");
      Route route =
          Route.async()
              .id("late")
              .uri("http://localhost")
              .predicate(any -> true)
              .filter(factory.apply(config))
              .build();
      return () -> Mono.just(route).flux();
    }
  }
}
