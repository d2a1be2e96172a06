package dev.windowlimit.internal.body;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.awaitility.Awaitility.await;

import dev.windowlimit.internal.count.DemandReader;
import dev.windowlimit.internal.count.Requests;
import dev.windowlimit.internal.engine.ByteBudget;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.RefusedException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.server.reactive.ReactorHttpHandlerAdapter;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** Callers that misbehave, on real connections. */
class BodyReaderSocketTest {

  private static final int MAX_BODY = 500_000;
  private static final String CHUNKED = "Transfer-Encoding: chunked";

  private final BlockingQueue<String> events = new LinkedBlockingQueue<>();
  private final ByteBudget budget = new ByteBudget(MAX_BODY);
  private BodyReader reader = new BodyReader(MAX_BODY, Duration.ofMinutes(1));
  private DisposableServer server;

  @AfterEach
  void nothingIsLeftHeld() {
    await().until(() -> budget.held() == 0);
    server.disposeNow();
  }

  @Test
  void readsBodiesOneAfterAnotherOnAConnection() throws Exception {
    serve(exchange -> read(exchange).doOnNext(Body::release).then());
    try (Socket caller = connect()) {
      send(caller, head("Content-Length: 5") + "hello");
      assertThat(next()).isEqualTo("read 5");
      send(caller, head(CHUNKED) + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n");
      assertThat(next()).isEqualTo("read 3");
      send(caller, "GET / HTTP/1.1\r\nHost: x\r\n\r\n");
      assertThat(next()).isEqualTo("read 0");
      send(caller, head(CHUNKED).replace("POST", "GET") + "1\r\na\r\n0\r\n\r\n");
      assertThat(next()).isEqualTo("read 1");
      send(caller, head("Content-Length: " + MAX_BODY) + "x".repeat(MAX_BODY));
      assertThat(next()).isEqualTo("read " + MAX_BODY);
    }
  }

  @Test
  void anEndlessBodyIsRefusedAndCutOff() throws Exception {
    serve(exchange -> read(exchange).then());
    try (Socket caller = connect()) {
      send(caller, head(CHUNKED));
      String chunk = "10000\r\n" + "x".repeat(0x10000) + "\r\n";
      assertThatIOException()
          .isThrownBy(() -> {
            for (int i = 0; i < 20_000; i++) {
              send(caller, chunk);
            }
          });
      assertThat(next()).isEqualTo("TOO_LARGE");
    }
  }

  @Test
  void aDeclaredLengthIsRefusedBeforeAnyOfTheBody() throws Exception {
    serve(exchange -> read(exchange).then());
    try (Socket caller = connect()) {
      send(caller, head("Expect: 100-continue\r\nContent-Length: " + (MAX_BODY + 1)));
      assertThat(next()).isEqualTo("TOO_LARGE");
      assertThat(new String(caller.getInputStream().readAllBytes(), US_ASCII))
          .doesNotContain("100 Continue");
    }
  }

  @Test
  void aStalledBodyIsRefusedOnItsOwnEventLoop() throws Exception {
    reader = new BodyReader(MAX_BODY, Duration.ofMillis(100));
    serve(exchange -> {
      Thread loop = Thread.currentThread();
      return read(exchange)
          .doOnError(error -> events.add("same loop: " + (Thread.currentThread() == loop)))
          .then();
    });
    try (Socket caller = connect()) {
      send(caller, head("Content-Length: 1000") + "half");
      assertThat(next()).isEqualTo("same loop: true");
      assertThat(next()).isEqualTo("TOO_SLOW");
    }
  }

  @Test
  void aHangUpHalfWayGivesTheBudgetBack() throws Exception {
    serve(exchange -> read(exchange).then());
    try (Socket caller = connect()) {
      send(caller, head("Content-Length: " + MAX_BODY) + "x".repeat(200_000));
      await().until(() -> budget.held() >= 200_000);
    }
    await().until(() -> budget.held() == 0);
    assertThat(events).noneMatch(event -> event.startsWith("read"));
  }

  @Test
  void aWaitingBodyFillsTheBudgetUntilItsCallerHangsUp() throws Exception {
    serve(exchange -> read(exchange).flatMap(body -> Mono.<Void>never().doOnCancel(body::release)));
    try (Socket waiting = connect();
        Socket late = connect()) {
      send(waiting, head("Content-Length: " + MAX_BODY) + "x".repeat(MAX_BODY));
      assertThat(next()).isEqualTo("read " + MAX_BODY);
      send(late, head("Content-Length: 1") + "x");
      assertThat(next()).isEqualTo("REDUCED_CAPACITY");
      assertThat(budget.held()).isEqualTo(MAX_BODY);
    }
  }

  @Test
  void aBodyThatTheGatewayCachedIsReadForEachAttempt() throws Exception {
    serve(exchange ->
        ServerWebExchangeUtils.cacheRequestBody(
                exchange,
                cached ->
                    read(exchange.mutate().request(cached).build())
                        .doOnNext(Body::release)
                        .repeat(1)
                        .then())
            .doOnSuccess(done -> ServerWebExchangeUtils.clearCachedRequestBody(exchange)));
    try (Socket caller = connect()) {
      send(caller, head("Content-Length: 100000") + "x".repeat(100_000));
      assertThat(List.of(next(), next())).containsOnly("read 100000");
    }
  }

  @Test
  void ipIsTheSocketsPeerEvenIfAFilterReplacedTheAddress() throws Exception {
    DemandReader demands = Requests.route().per("ip").reader();
    serve(exchange -> {
      var forwarded =
          exchange
              .getRequest()
              .mutate()
              .remoteAddress(new InetSocketAddress("192.0.2.1", 1))
              .build();
      return demands
          .read(exchange.mutate().request(forwarded).build(), Body.EMPTY, work -> work)
          .doOnNext(demand -> events.add(demand.perValues().get("ip")))
          .then();
    });
    try (Socket caller = connect()) {
      send(caller, head("Content-Length: 0"));
      assertThat(next()).isEqualTo("127.0.0.1");
    }
  }

  private Mono<Body> read(ServerWebExchange exchange) {
    return reader
        .read(exchange, budget.share(Priority.NORMAL))
        .doOnNext(body -> events.add("read " + body.size()));
  }

  private void serve(WebHandler handler) {
    WebHandler answering =
        exchange ->
            handler
                .handle(exchange)
                .onErrorResume(
                    RefusedException.class,
                    refused -> {
                      events.add(refused.refusal().reason().name());
                      exchange.getResponse().getHeaders().setConnection("close");
                      return exchange.getResponse().setComplete();
                    });
    server =
        HttpServer.create()
            .host("127.0.0.1")
            .port(0)
            .handle(
                new ReactorHttpHandlerAdapter(WebHttpHandlerBuilder.webHandler(answering).build()))
            .bindNow();
  }

  private Socket connect() throws IOException {
    Socket socket = new Socket("127.0.0.1", server.port());
    socket.setSoTimeout(30_000);
    return socket;
  }

  private static String head(String header) {
    return "POST / HTTP/1.1\r\nHost: x\r\n" + header + "\r\n\r\n";
  }

  private static void send(Socket socket, String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(US_ASCII));
  }

  private String next() throws InterruptedException {
    return events.poll(30, TimeUnit.SECONDS);
  }
}
