package dev.windowlimit.autoconfigure;

import static com.github.tomakehurst.wiremock.client.WireMock.aResponse;
import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathEqualTo;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.client.ResponseDefinitionBuilder;
import com.github.tomakehurst.wiremock.verification.LoggedRequest;
import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.engine.ChannelStatus;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

/** What callers and the provider see of two real gateways that share their channels. */
@ExtendWith(OutputCaptureExtension.class)
class TwoGatewaysTest {

  private static final String CHANNELS =
      """
      window-limit:
        redis-timeout: 10s
        channels:
          order.limits.main: { rate: 4/400ms }
          hang-up.limits.main: { rate: 3/1h }
          backlog.limits.main: { rate: 1/1m }
          java.limits.main: { rate: 3/1h }
          urgent.limits.main: { rate: 3/1h, reserve: 1 }
          sms.limits:
            hour: { rate: 200/1h }
            phone: { rate: 1/1h, per: recipient, phone-region: CN }
          throttled:
            limits.main: { rate: 1000/1s }
            back-off:
              - { field: "json:errcode", values: [ 45011 ], pause: 60s }
              - { status: 429, pause: 10s, max-pause: 100s }
      spring.cloud.gateway.server.webflux.routes:
      """;

  private static WireMockServer provider;
  private static TestGateway first;
  private static TestGateway second;

  private static String route(String id, String... filters) {
    return "  - { id: %s, uri: '${provider}', predicates: [ Path=/%s ], filters: [ %s ] }\n"
        .formatted(id, id, String.join(", ", filters));
  }

  private static String limit(String arguments) {
    return "{ name: WindowLimit, args: { " + arguments + " } }";
  }

  @BeforeAll
  static void start() {
    provider = new WireMockServer(options().dynamicPort().bindAddress("127.0.0.1"));
    provider.start();
    String retry =
        "{ name: Retry, args: { retries: 5, methods: POST, statuses: TOO_MANY_REQUESTS } }";
    String yaml =
        CHANNELS
            + route("order", limit("channel: order, max-wait: 60s, count: 'header:X-Count'"))
            + route("hang-up", limit("channel: hang-up, max-wait: 10m"))
            + route("backlog", limit("channel: backlog, max-wait: 150s"))
            + route("java", limit("channel: java"))
            + route("bulk", limit("channel: urgent, priority: low, max-wait: 10h"))
            + route("code", limit("channel: urgent, priority: high"))
            + route("sms", limit("channel: sms, recipients: 'json:to'"))
            + route("throttled", limit("channel: throttled"))
            + route("exact", "WindowLimit=1000/1h")
            + route("one", "WindowLimit=1/1h")
            + route("other", "WindowLimit=1/1h")
            + route("stripped", "RemoveResponseHeader=Server", "WindowLimit=0/1s")
            + route("retry-before", retry, "WindowLimit=3/1h")
            + route("retry-after", "WindowLimit=3/1h", retry)
            + route("guarded", "WindowLimit=1/1h", "{ name: RequestSize, args: { maxSize: 10B } }");
    first = TestGateway.with(yaml).property("provider", provider.baseUrl()).start();
    second =
        TestGateway.with(yaml)
            .property("provider", provider.baseUrl())
            .keyPrefix(first.keyPrefix())
            .start();
  }

  @AfterAll
  static void stop() {
    first.close();
    second.close();
    provider.stop();
  }

  @BeforeEach
  void acceptEverything() {
    provider.resetAll();
    provider.stubFor(any(anyUrl()).willReturn(ok("{}")));
    limiter(first, "throttled").resume().join();
    status(second, "throttled");
  }

  private static ChannelLimiter limiter(TestGateway gateway, String channel) {
    return gateway.bean(ChannelRegistry.class).named(channel).orElseThrow();
  }

  private static ChannelStatus status(TestGateway gateway, String channel) {
    return limiter(gateway, channel).status().join();
  }

  private static void awaitBacklog(String channel, long requests) {
    for (TestGateway gateway : List.of(first, second)) {
      await()
          .atMost(Duration.ofSeconds(30))
          .until(() -> status(gateway, channel).backlog().requests() == requests);
    }
  }

  private static List<LoggedRequest> arrivals() {
    var arrivals = new ArrayList<>(provider.getAllServeEvents());
    Collections.reverse(arrivals);
    return arrivals.stream().map(event -> event.getRequest()).toList();
  }

  private static void answer(String path, ResponseDefinitionBuilder reply) {
    provider.stubFor(any(urlPathEqualTo(path)).willReturn(reply));
  }

  private static long retryAfter(HttpResponse<?> response) {
    return response.headers().firstValueAsLong("Retry-After").orElseThrow();
  }

  @Test
  void waitersGoOutInTheirOrderOfArrivalWhateverTheirGatewayAndSize() throws InterruptedException {
    limiter(first, "order").pause(Duration.ofSeconds(50)).join();
    List<CompletableFuture<HttpResponse<String>>> calls = new ArrayList<>();
    // No two neighbours fit in one window, so each is a window after the last.
    int[] sizes = {4, 1, 4, 2, 3, 2};
    for (int i = 0; i < sizes.length; i++) {
      TestGateway gateway = i == 0 || i == 2 || i == 3 ? first : second;
      calls.add(gateway.postAsync("/order", "" + i, "X-Count", "" + sizes[i]));
      awaitBacklog("order", i + 1);
      Thread.sleep(150);
    }
    limiter(second, "order").resume().join();

    assertThat(calls).allMatch(call -> call.join().statusCode() == 200);
    assertThat(arrivals())
        .map(LoggedRequest::getBodyAsString)
        .containsExactly("0", "1", "2", "3", "4", "5");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 100, 500_000})
  void aCallerThatHangsUpIsNotForwardedAndItsRoomGoesToTheNext(int bodySize) throws IOException {
    limiter(first, "hang-up").reset().join();
    limiter(first, "hang-up").pause(Duration.ofMinutes(5)).join();
    try (Socket caller = new Socket("127.0.0.1", first.port())) {
      String head = "POST /hang-up HTTP/1.1\r\nHost: a\r\nContent-Length: " + bodySize + "\r\n\r\n";
      caller.getOutputStream().write((head + "x".repeat(bodySize)).getBytes(US_ASCII));
      awaitBacklog("hang-up", 1);
    }
    awaitBacklog("hang-up", 0);
    var staying =
        IntStream.range(0, 3).mapToObj(i -> second.postAsync("/hang-up", "stays")).toList();
    awaitBacklog("hang-up", 3);
    limiter(first, "hang-up").resume().join();

    assertThat(staying).allMatch(call -> call.join().statusCode() == 200);
    assertThat(arrivals())
        .map(LoggedRequest::getBodyAsString)
        .containsExactly("stays", "stays", "stays");
    await().until(() -> status(first, "hang-up").used().get("main") == 3);
  }

  @Test
  void aRequestThatAnotherGatewaysBacklogRulesOutIsRefusedWithoutWaiting() {
    first.post("/backlog", "");
    var waiting = List.of(first.postAsync("/backlog", ""), first.postAsync("/backlog", ""));
    awaitBacklog("backlog", 2);

    HttpResponse<String> refused = second.post("/backlog", "");
    assertThat(refused.statusCode()).isEqualTo(429);
    assertThat(retryAfter(refused)).isBetween(151L, 181L);
    assertThat(waiting).noneMatch(CompletableFuture::isDone);
    waiting.forEach(call -> call.cancel(true));
  }

  @Test
  void anUrgentMessageUsesTheReserveWhileBulkWaitsOnTheOtherGateway() {
    var bulk = IntStream.range(0, 5).mapToObj(i -> first.postAsync("/bulk", "")).toList();
    awaitBacklog("urgent", 3);
    assertThat(second.post("/code", "").statusCode()).isEqualTo(200);
    assertThat(second.post("/code", "").statusCode()).isEqualTo(429);
    bulk.forEach(call -> call.cancel(true));
  }

  @Test
  void exactlyTheLimitPassesOfABurstOverBothGateways() {
    long passed = 0;
    for (int wave = 0; wave < 10; wave++) {
      var calls =
          IntStream.range(0, 200)
              .mapToObj(i -> (i % 2 == 0 ? first : second).postAsync("/exact", "{}"))
              .toList();
      passed += calls.stream().filter(call -> call.join().statusCode() == 200).count();
    }
    assertThat(passed).isEqualTo(1000);
    assertThat(arrivals()).hasSize(1000);
  }

  @Test
  void routesWithTheirOwnLimitAreApart() {
    assertThat(first.post("/one", "").statusCode()).isEqualTo(200);
    assertThat(second.post("/one", "").statusCode()).isEqualTo(429);
    assertThat(second.post("/other", "").statusCode()).isEqualTo(200);
  }

  @Test
  void answersCarryTheFieldsAndRefusalsAProblem(CapturedOutput log) {
    answer("/sms", ok("{}").withHeader("RateLimit", "\"theirs\";a=7"));
    HttpResponse<String> sent = first.post("/sms", "{\"to\":[\"13800000001\"]}");
    assertThat(sent.headers().allValues("RateLimit"))
        .containsExactly("\"theirs\";a=7", "\"phone\";a=0;w=3600;c=1");
    assertThat(sent.headers().allValues("RateLimit-Policy"))
        .containsExactly("\"hour\";q=200;w=3600, \"phone\";q=1;w=3600");

    HttpResponse<String> refused = second.post("/sms", "{\"to\":\"13800000002,+8613800000001\"}");
    assertThat(refused.statusCode()).isEqualTo(429);
    assertThat(refused.headers().firstValue("Content-Type")).hasValue("application/problem+json");
    assertThat(refused.headers().firstValue("RateLimit"))
        .hasValue("\"phone\";a=0;w=" + retryAfter(refused) + ";c=1");
    assertThat(refused.body())
        .contains("\"type\":\"https://iana.org/assignments/http-problem-types#quota-exceeded\"")
        .contains("\"violated-policies\":[\"phone\"]", "\"recipients\":[1]");

    assertThat(first.post("/sms", "{\"to\":[\"13800000002\"").statusCode()).isEqualTo(400);
    assertThat(first.post("/sms", "{\"to\":\"13800000002,13800000002\"}").statusCode())
        .isEqualTo(413);
    assertThat(arrivals()).hasSize(1);
    assertThat(status(first, "sms").used()).containsEntry("hour", 1L);
    assertThat(refused.body() + log.getAll()).doesNotContain("3800000");
  }

  @Test
  void aRefusalPassesResponseFiltersWhole(CapturedOutput log) {
    HttpResponse<String> refused = first.post("/stripped", "{}");
    assertThat(refused.statusCode()).isEqualTo(429);
    assertThat(refused.headers().firstValue("Retry-After")).isEmpty();
    assertThat(refused.body()).contains("lets nothing through").endsWith("}");
    assertThat(log.getAll()).doesNotContain("Exception");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/retry-before", "/retry-after"})
  void everyRetryIsCountedAndTheCallerGetsOneRefusal(String path, CapturedOutput log) {
    answer(path, aResponse().withStatus(500).withBody("sorry"));
    HttpResponse<String> refused = first.post(path, "{\"to\":1}");

    assertThat(arrivals()).hasSize(3).allMatch(r -> r.getBodyAsString().equals("{\"to\":1}"));
    assertThat(refused.statusCode()).isEqualTo(429);
    assertThat(refused.body()).startsWith("{\"type\"").endsWith("}");
    assertThat(refused.headers().allValues("RateLimit")).hasSize(1);
    assertThat(refused.headers().allValues("Retry-After")).hasSize(1);
    assertThat(log.getAll()).doesNotContain("Exception");
  }

  @Test
  void aRequestThatALaterFilterTurnsAwaySpendsNothing() {
    assertThat(first.post("/guarded", "x".repeat(11)).statusCode()).isEqualTo(413);
    await().until(() -> second.post("/guarded", "x").statusCode() == 200);
    assertThat(arrivals()).hasSize(1);
  }

  @Test
  void aCodeInsideA200PausesBothGatewaysAndReachesItsCaller() {
    answer("/throttled", ok("{\"errcode\":0,\"data\":{\"errcode\":45011}}"));
    first.post("/throttled", "");
    assertThat(status(first, "throttled").pausedFor()).isZero();

    String reply = "{\"errmsg\":\"" + "busy ".repeat(2000) + "\",\"errcode\":45011}";
    answer("/throttled", ok(reply).withChunkedDribbleDelay(5, 50));
    assertThat(first.post("/throttled", "").body()).isEqualTo(reply);
    assertThat(first.post("/throttled", "").statusCode()).isEqualTo(429);

    await().until(() -> !status(second, "throttled").pausedFor().isZero());
    HttpResponse<String> refused = second.post("/throttled", "");
    assertThat(refused.body()).contains("#temporary-reduced-capacity");
    assertThat(retryAfter(refused)).isBetween(30L, 61L);
    assertThat(arrivals()).hasSize(2);
  }

  @Test
  void theProvidersRetryAfterLengthensThePauseUpToTheRulesMost() {
    answer("/throttled", aResponse().withStatus(429).withHeader("Retry-After", "86400"));
    assertThat(retryAfter(first.post("/throttled", ""))).isEqualTo(86400);
    assertThat(status(first, "throttled").pausedFor())
        .isBetween(Duration.ofSeconds(70), Duration.ofSeconds(100));
  }

  @Test
  void aReplyThatBackOffLooksIntoStillStreams() throws Exception {
    answer(
        "/throttled",
        ok("data: tick\n\n".repeat(600))
            .withHeader("Content-Type", "text/event-stream")
            .withChunkedDribbleDelay(600, 120_000));
    var response =
        TestGateway.CLIENT.send(
            first.request("/throttled").timeout(Duration.ofSeconds(30)).build(),
            HttpResponse.BodyHandlers.ofInputStream());
    try (InputStream stream = response.body()) {
      assertThat(stream.readNBytes(10)).asString(US_ASCII).isEqualTo("data: tick");
    }
  }

  @Test
  void aSenderInJavaSharesItsChannelWithRoutes() {
    WindowLimiter limiter = first.bean(WindowLimiter.class);
    Sender campaigns = Sender.named("campaigns").withMaxWait(Duration.ofSeconds(30));
    List<String> numbers = List.of("+12025550101", "+12025550102");
    Mono<String> sent = limiter.send("java", campaigns, Demand.to(numbers), Mono.just("accepted"));

    StepVerifier.create(sent).expectNext("accepted").verifyComplete();
    assertThat(second.post("/java", "").statusCode()).isEqualTo(200);
    StepVerifier.create(sent)
        .verifyErrorSatisfies(error ->
            assertThat(((RefusedException) error).refusal().retryAfter())
                .isGreaterThan(Duration.ofMinutes(50)));
    StepVerifier.create(limiter.send("jaba", campaigns, Demand.of(1), Mono.empty()))
        .verifyError(IllegalArgumentException.class);
  }
}
