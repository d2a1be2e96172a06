package dev.windowlimit.autoconfigure;

import static dev.windowlimit.autoconfigure.Operated.await;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.testing.Loopback;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** Slots of max-concurrent and shares by weight, through a real gateway. */
class SharedProviderTest {

  private static final AtomicInteger ARRIVED = new AtomicInteger();
  private static final List<String> SYSTEMS = new CopyOnWriteArrayList<>();
  private static volatile Sinks.Empty<Void> end = Sinks.empty();
  private static DisposableServer provider;
  private static TestGateway gateway;

  @BeforeAll
  static void start() {
    provider =
        HttpServer.create()
            .host(Loopback.HOST)
            .handle((request, response) -> {
              ARRIVED.incrementAndGet();
              SYSTEMS.add(request.requestHeaders().get("X-System", "none"));
              Mono<String> rest = end.asMono().thenReturn("end");
              return switch (request.path().substring(request.path().indexOf('/') + 1)) {
                case "stream" -> response.sendString(Flux.concat(Mono.just("start"), rest));
                case "late" -> response.sendString(rest);
                case "error" -> response.status(500).sendString(Mono.just("no"));
                case "broken" ->
                    response.withConnection(connection -> connection.channel().close());
                default -> response.sendString(Mono.just("ok"));
              };
            })
            .bindNow();
    gateway =
        TestGateway.start(
            """
            spring.cloud.gateway.server.webflux.routes:
              - id: now
                uri: http://%1$s:%2$d
                predicates: [ "Path=/now/**" ]
                filters: [ { name: WindowLimit, args: { channel: sms } } ]
              - id: patient
                uri: http://%1$s:%2$d
                predicates: [ "Path=/patient/**" ]
                filters: [ { name: WindowLimit, args: { channel: sms, max-wait: 1m } } ]
              - id: retried
                uri: http://%1$s:%2$d
                predicates: [ "Path=/retried/**" ]
                filters: [ { name: WindowLimit, args: { channel: sms, max-wait: 1m } }, Retry=2 ]
            window-limit.channels.sms:
              max-concurrent: 1
              share-by: "header:X-System"
              weights: [ { match: billing, weight: 3 } ]
            """
                .formatted(Loopback.HOST, provider.port()));
  }

  @AfterAll
  static void stop() {
    gateway.close();
    provider.disposeNow();
  }

  @AfterEach
  void theSlotIsBack() {
    end.tryEmitEmpty();
    end = Sinks.empty();
    assertThat(gateway.get("/patient/ok").statusCode()).isEqualTo(200);
    await("the slot is free", () -> open() == 0);
    ARRIVED.set(0);
    SYSTEMS.clear();
  }

  private static long open() {
    return gateway.bean(ChannelRegistry.class).named("sms").orElseThrow().status().join().open();
  }

  private static Socket ask(String path) throws IOException {
    Socket caller = new Socket(Loopback.HOST, gateway.port());
    caller.setSoTimeout(60_000);
    String head = "GET " + path + " HTTP/1.1\r\nHost: gateway\r\n\r\n";
    caller.getOutputStream().write(head.getBytes(US_ASCII));
    return caller;
  }

  @Test
  void aStreamingReplyKeepsItsSlotUntilItHasEnded() throws IOException {
    try (Socket caller = ask("/patient/stream")) {
      assertThat(caller.getInputStream().readNBytes(12)).asString().isEqualTo("HTTP/1.1 200");

      assertThat(open()).isEqualTo(1);
      HttpResponse<String> second = gateway.get("/now/ok");
      assertThat(second.statusCode()).isEqualTo(429);
      assertThat(second.body()).contains("max-concurrent");
      assertThat(second.headers().firstValue("Retry-After")).contains("1");

      end.tryEmitEmpty();
      await("the slot is free", () -> open() == 0);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"/patient/stream", "/patient/late"})
  void aHangUpFreesTheSlot(String path) throws IOException {
    try (Socket _ = ask(path)) {
      await("the provider has it", () -> ARRIVED.get() == 1);
    }
    await("the slot is free", () -> open() == 0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/patient/error", "/patient/broken"})
  void aFailureFreesTheSlot(String path) {
    assertThat(gateway.get(path).statusCode()).isEqualTo(500);
  }

  @Test
  void aRetryDoesNotWaitForItsOwnSlot() {
    assertThat(gateway.get("/retried/error").statusCode()).isEqualTo(500);
    assertThat(ARRIVED).hasValue(3);
  }

  @Test
  void aSendInJavaHoldsASlotAndCallersThenShareByWeight() {
    Disposable holding =
        gateway
            .bean(WindowLimiter.class)
            .send("sms", Sender.named("job"), Demand.of(1), Mono.never())
            .subscribe();
    await("the slot is taken", () -> open() == 1);
    List<CompletableFuture<HttpResponse<String>>> answers =
        IntStream.range(0, 24)
            .mapToObj(
                i -> gateway.postAsync("/patient/ok", "{}", "X-System", i < 12 ? "crm" : "billing"))
            .toList();
    var channel = gateway.bean(ChannelRegistry.class).named("sms").orElseThrow();
    await("all wait", () -> channel.status().join().backlog().requests() == 24);

    holding.dispose();

    assertThat(answers).allMatch(answer -> answer.join().statusCode() == 200);
    assertThat(SYSTEMS.subList(0, 12).stream().filter("billing"::equals)).hasSizeBetween(8, 9);
  }
}
