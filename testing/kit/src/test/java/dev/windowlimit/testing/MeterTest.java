package dev.windowlimit.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Other tests trust the provider's count, so it is checked here. */
class MeterTest {
  private static final Duration SECOND = Duration.ofSeconds(1);

  @Test
  void findsTheFullestWindowWhereverItStarts() {
    Arrivals arrivals = of(at(0, 0, 1), at(950, 950, 10), at(1050, 1050, 10), at(1950, 1950, 3));

    assertThat(arrivals.worstWindow(SECOND)).isEqualTo(20);
  }

  @Test
  void countsOnlyWhatIsCertain() {
    Arrivals arrivals = of(at(0, 300, 10), at(1100, 1101, 10), at(1101, 2500, 50));

    assertThat(arrivals.worstWindow(SECOND)).isEqualTo(10);
    assertThat(arrivals.worstWindowAsRead(SECOND)).isEqualTo(50);
    assertThat(arrivals.uncertainty(0.5)).hasMillis(300);
  }

  @Test
  void orderOfReadingDoesNotMatter() {
    Arrivals arrivals = of(at(1250, 1250, 10), at(0, 0, 10), at(2500, 2500, 4), at(2400, 2400, 6));

    assertThat(arrivals.worstWindow(SECOND)).isEqualTo(10);
    assertThat(arrivals.shareUsed(10, SECOND)).isCloseTo(20 / 24.4, within(1e-9));
  }

  @Test
  void shareUsedDoesNotDependOnWhereTheRunEnds() {
    Arrivals bursts = of(at(0, 0, 10), at(1250, 1250, 10), at(2500, 2500, 4));
    Arrivals even =
        new Arrivals(LongStream.range(0, 37).mapToObj(i -> at(i * 125, i * 125, 1)).toList());

    assertThat(bursts.shareUsed(10, SECOND)).isCloseTo(0.8, within(1e-9));
    assertThat(even.shareUsed(10, SECOND)).isCloseTo(0.8, within(1e-9));
  }

  @Test
  void frozenProviderLearnsFromTheKernelWhenEachRequestCame() throws IOException {
    assumeTrue(Epoll.isAvailable(), "Only Linux stamps what it receives");
    record Write(long fromNanos, long toNanos) {}
    List<Write> writes = new ArrayList<>();
    List<Socket> sockets = new ArrayList<>();
    try (Provider provider = Provider.start()) {
      Load.to(provider.url() + "/warm").burst(50).run();
      CompletableFuture<Void> frozen = new CompletableFuture<>();
      CompletableFuture<Void> thawed = new CompletableFuture<>();
      provider
          .loop()
          .onServer(true)
          .execute(() -> {
            frozen.complete(null);
            thawed.join();
          });
      frozen.join();
      try {
        for (int call = 0; call < 50; call++) {
          Socket socket = new Socket(Loopback.HOST, provider.port());
          sockets.add(socket);
          String request = "GET /send HTTP/1.1\r\nHost: provider\r\nX-Call: " + call + "\r\n\r\n";
          long from = System.nanoTime();
          socket.getOutputStream().write(request.getBytes(StandardCharsets.UTF_8));
          writes.add(new Write(from, System.nanoTime()));
          Waiting.sleep(Duration.ofMillis(20));
        }
      } finally {
        thawed.complete(null);
      }
      for (Socket socket : sockets) {
        try (socket) {
          assertThat(socket.getInputStream().read()).isPositive();
        }
      }
      Arrivals arrivals = provider.take("/send");

      assertThat(arrivals.list()).hasSize(50);
      for (Arrival arrival : arrivals.list()) {
        // On loopback, bytes arrive during the write that sends them.
        Write write = writes.get((int) arrival.call());
        assertThat(arrival.latestNanos()).isGreaterThanOrEqualTo(write.fromNanos());
        assertThat(arrival.earliestNanos()).isLessThanOrEqualTo(write.toNanos());
        assertThat(arrival.readNanos()).isGreaterThan(writes.get(49).toNanos());
      }
      assertThat(arrivals.uncertainty(0.5)).isLessThan(Duration.ofMillis(1));
      assertThat(arrivals.worstWindow(Duration.ofMillis(200))).isLessThanOrEqualTo(10);
    }
  }

  @Test
  void providerWithoutKernelTimesSeesNoFalseBunch() {
    try (Provider provider = Provider.startWithoutKernelTimes()) {
      Load.to(provider.url() + "/warm").burst(50).run();
      provider.answer(
          "/stall",
          arrival -> {
            Waiting.sleep(SECOND);
            return Mono.just(Provider.ACCEPTED);
          });

      Load load = Load.to(provider.url() + "/send").rate(100, Duration.ofMillis(1500)).start();
      Load.to(provider.url() + "/stall").run();
      List<Call> calls = load.await();
      Arrivals arrivals = provider.take("/send");

      Map<Long, Long> sent = calls.stream().collect(Collectors.toMap(Call::id, Call::sentNanos));
      Duration window = Duration.ofMillis(500);
      assertThat(calls).hasSize(150).allMatch(call -> call.status() == 200);
      assertThat(arrivals.list()).hasSize(150).allMatch(a -> a.latestNanos() > sent.get(a.call()));
      assertThat(arrivals.uncertainty(1)).isGreaterThanOrEqualTo(SECOND);
      assertThat(arrivals.worstWindow(window)).isLessThan(arrivals.worstWindowAsRead(window));
    }
  }

  @Test
  void providerCountsTheRequestsThatAreOpenAtOnce() {
    try (Provider provider = Provider.start()) {
      CompletableFuture<Provider.Reply> reply = new CompletableFuture<>();
      AtomicInteger arrived = new AtomicInteger();
      provider.answer(
          "/send", _ -> Mono.fromFuture(reply).doOnSubscribe(_ -> arrived.incrementAndGet()));
      Load together = Load.to(provider.url() + "/send").burst(7).start();
      Waiting.until(() -> arrived.get() == 7, Duration.ofSeconds(30), () -> "seven requests");
      reply.complete(Provider.ACCEPTED);
      together.await();
      assertThat(provider.takeMostOpen("/send")).isEqualTo(7);

      Load.to(provider.url() + "/send").burst(20).maxOpen(1).run();
      assertThat(provider.takeMostOpen("/send")).isEqualTo(1);
    }
  }

  @Test
  void proxyDelaysAndLosesReplies() {
    try (Provider provider = Provider.start();
        TcpProxy proxy = TcpProxy.to(provider.port())) {
      String url = "http://" + Loopback.HOST + ":" + proxy.port() + "/send";
      proxy.delay(Duration.ofMillis(40), Duration.ofMillis(60));
      Call delayed = Load.to(url).messages(number -> 3).run().get(0);
      proxy.dropNextReply();
      Call lost = Load.to(url).run().get(0);

      assertThat(delayed.status()).isEqualTo(200);
      assertThat(delayed.took()).isGreaterThanOrEqualTo(Duration.ofMillis(100));
      assertThat(lost.status()).isEqualTo(Call.NO_ANSWER);
      assertThat(provider.take().messages()).isEqualTo(4);
    }
  }

  @Test
  void proxyKeepsBytesInOrderAndOwnsUpToItsDelay() {
    try (Provider provider = Provider.start();
        TcpProxy proxy = TcpProxy.to(provider)) {
      AtomicInteger draws = new AtomicInteger();
      proxy.delay(() -> Duration.ofMillis(draws.getAndIncrement() == 0 ? 300 : 0), Duration.ZERO);
      Call call =
          Load.to("http://" + Loopback.HOST + ":" + proxy.port() + "/send")
              .streamedBody(number -> Flux.just(new byte[1]).delayElements(Duration.ofMillis(50)))
              .run()
              .get(0);

      assertThat(call.status()).isEqualTo(200);
      assertThat(proxy.takeLongestDelay()).isGreaterThanOrEqualTo(Duration.ofMillis(300));
    }
  }

  private static Arrivals of(Arrival... arrivals) {
    return new Arrivals(Stream.of(arrivals).toList());
  }

  private static Arrival at(long earliestMillis, long latestMillis, int messages) {
    return new Arrival(earliestMillis * 1_000_000, latestMillis * 1_000_000, "/", -1, messages, "");
  }
}
