package dev.windowlimit.demo;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RoutesTest {
  @AutoClose private static final RunningDemo DEMO = new RunningDemo();

  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  @AfterEach
  void noProviderWasOverrunThroughWindowLimit() {
    for (Provider provider : Provider.values()) {
      assertThat(DEMO.atProvider(provider, false).violations()).as(provider.id()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"/sms/send", "/sms/code"})
  void smsTakesFictionalNumbersAgainAndAgain(String path) {
    String body = "{\"to\":[\"+12025550101\",\"13800000001\",\"10000000001\"]}";
    for (int i = 0; i < 10; i++) {
      assertThat(post(path, body).body()).isEqualTo("{\"delivered\":3}\n");
    }
  }

  @Test
  void codesAndBulkShareTheCapOfAPhoneHoweverItIsSpelt() {
    String thirtyTimes = "{\"to\":\"" + "13900000002,".repeat(30) + "\"}";
    assertThat(post("/sms/send", thirtyTimes).statusCode()).isEqualTo(200);

    HttpResponse<String> code = post("/sms/code", "{\"to\":[\"+86 139 0000 0002\"]}");

    assertThat(code.statusCode()).isEqualTo(429);
    assertThat(code.body()).contains("\"phone\"");
  }

  @Test
  void onlyCodesMayUseTheReserve() {
    String batch = batch("to", 1101);

    assertThat(post("/sms/send", batch).statusCode()).isEqualTo(413);
    assertThat(post("/sms/code", batch).body()).isEqualTo("{\"delivered\":1101}\n");
  }

  @Test
  void aThousandNumbersFitInTheQuery() {
    assertThat(post("/sms/send?to=" + numbers(1000), "").body())
        .isEqualTo("{\"delivered\":1000}\n");
  }

  @Test
  void appPushRefusesTheExcess() {
    List<HttpResponse<String>> answers = postAtOnce(30, "/app/send", batch("to", 200));

    assertThat(answers).extracting(HttpResponse::statusCode).containsOnly(200, 429);
  }

  @Test
  void wechatQueuesTheExcess() {
    List<HttpResponse<String>> answers = postAtOnce(3, "/wechat/send", batch("touser", 20));

    assertThat(answers).extracting(HttpResponse::body).containsOnly("{\"delivered\":20}\n");
  }

  @Test
  void wechatBacksOffWhenItsProviderSaysSo() {
    String body = "{\"touser\":[\"user-1\"]}";
    long start = System.nanoTime();

    assertThat(post("/wechat/send?throttle", body).body()).contains("45011");
    assertThat(post("/wechat/send", body).body()).isEqualTo("{\"delivered\":1}\n");

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(3));
  }

  @Test
  void anOversizedBatchIsRefusedHereButPassesTheStockLimiter() {
    String batch = batch("to", 201);

    assertThat(post("/app/send", batch).statusCode()).isEqualTo(413);
    assertThat(post("/stock/app/send", batch).body()).contains("over the provider's limit");
    assertThat(DEMO.atProvider(Provider.APP, true).violations()).isEqualTo(201);
  }

  @Test
  void aLoadRunsOnceAtATime() {
    List<HttpResponse<String>> answers = postAtOnce(2, "/demo/load/CAMPAIGN?stock=true", "");

    assertThat(answers).extracting(HttpResponse::statusCode).containsExactlyInAnyOrder(200, 409);
    assertThat(post("/demo/load/FLOOD", "").statusCode()).isEqualTo(400);
  }

  @Test
  void routesStillReachTheProvidersAfterARefresh() {
    assertThat(post("/actuator/refresh", "").statusCode()).isEqualTo(200);

    assertThat(post("/sms/send", batch("to", 1)).statusCode()).isEqualTo(200);
  }

  @Test
  void prometheusCanScrapeIt() throws Exception {
    var scrape = HttpRequest.newBuilder(URI.create(DEMO.url() + "/actuator/prometheus")).build();

    assertThat(client.send(scrape, BodyHandlers.ofString()).body()).contains("jvm_memory_used");
  }

  private static String numbers(int count) {
    long first = 8613800001000L;
    return LongStream.range(first, first + count).mapToObj(Long::toString).collect(joining(","));
  }

  private static String batch(String field, int count) {
    return "{\"" + field + "\":[\"" + numbers(count).replace(",", "\",\"") + "\"]}";
  }

  private HttpResponse<String> post(String path, String body) {
    return postAtOnce(1, path, body).getFirst();
  }

  private List<HttpResponse<String>> postAtOnce(int times, String path, String body) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(DEMO.url() + path))
            .header("Content-Type", "application/json")
            .timeout(Duration.ofMinutes(1))
            .POST(BodyPublishers.ofString(body))
            .build();
    var calls =
        Stream.generate(() -> client.sendAsync(request, BodyHandlers.ofString()))
            .limit(times)
            .toList();
    return calls.stream().map(CompletableFuture::join).toList();
  }
}
