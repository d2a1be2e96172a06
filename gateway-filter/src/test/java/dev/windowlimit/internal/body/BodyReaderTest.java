package dev.windowlimit.internal.body;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.windowlimit.internal.count.Requests;
import dev.windowlimit.internal.engine.ByteBudget;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.web.server.MockServerWebExchange;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.test.StepVerifier;

class BodyReaderTest {

  private static final Duration TIMEOUT = Duration.ofMinutes(1);
  private static final int MAX_BODY = 300_000;
  private static final NettyDataBufferFactory BUFFERS =
      new NettyDataBufferFactory(UnpooledByteBufAllocator.DEFAULT);

  private final ByteBudget budget = new ByteBudget(2 * MAX_BODY);
  private final BodyReader reader = new BodyReader(MAX_BODY, TIMEOUT);
  private final List<ByteBuf> sent = new ArrayList<>();
  private final List<Mono<Body>> watched = new ArrayList<>();

  @AfterEach
  void nothingIsLeftHeld() {
    assertThat(budget.held()).isZero();
    assertThat(sent.stream().filter(buffer -> buffer.refCnt() > 0)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "1, 1, 1",
    "70000, 1, -1",
    "70000, 1, 70000",
    "300000, 300000, 300000",
    "300000, 8191, -1",
    "1000, 300, 400"
  })
  void replaysTheSameBytesFromAFewModestChunks(int size, int pieceSize, long declaredSize) {
    byte[] bytes = bytes(size);
    var builder = MockServerHttpRequest.post("/");
    MockServerHttpRequest request =
        (declaredSize < 0 ? builder : builder.contentLength(declaredSize))
            .body(pieces(bytes, pieceSize));

    Body body = read(request, Priority.NORMAL).block();

    assertThat(body.size()).isEqualTo(size).isEqualTo(budget.held());
    assertThat(body.chunks()).hasSizeLessThan(12).allMatch(chunk -> chunk.length <= 65_536);
    ServerHttpRequest replay = body.replay(request);
    assertThat(replay.getHeaders()).isSameAs(request.getHeaders());
    assertThat(drain(replay)).isEqualTo(bytes);
    body.release();
    body.release();
    assertThat(drain(replay)).isEqualTo(bytes);
  }

  @Test
  void aRequestWithNoBodyIsLeftAsItIs() {
    for (var request :
        List.of(
            MockServerHttpRequest.get("/").build(),
            MockServerHttpRequest.post("/").build(),
            MockServerHttpRequest.post("/").contentLength(0).build())) {
      Body body = read(request, Priority.NORMAL).block();
      assertThat(body.size()).isZero();
      assertThat(body.replay(request)).isSameAs(request);
    }
  }

  @Test
  void tooLargeIsRefusedAsSoonAsItIsKnown() {
    var declared = MockServerHttpRequest.post("/").contentLength(MAX_BODY + 1).body(Flux.never());
    assertThat(refusal(read(declared, Priority.HIGH)).reason()).isEqualTo(Reason.TOO_LARGE);
    var unending = post(pieces(bytes(MAX_BODY + 1), 1000).concatWith(Flux.never()));
    assertThat(refusal(read(unending, Priority.HIGH)).detail()).contains("max-body-size, 300000");
  }

  @Test
  void theLargestBodyFitsAnEmptyBudgetEvenIfItWasReadAhead() {
    ByteBudget.Share share = new ByteBudget(MAX_BODY).share(Priority.LOW);
    var exchange = MockServerWebExchange.from(sized(MAX_BODY));
    assertThat(reader.readAhead(exchange, share).block().size()).isEqualTo(MAX_BODY);
    assertThat(reader.read(exchange, share).block().size()).isEqualTo(MAX_BODY);
  }

  @Test
  void aTrickleDoesNotExtendTheDeadline() {
    StepVerifier.withVirtualTime(() ->
            read(
                post(Flux.interval(Duration.ofSeconds(7)).map(tick -> buffer(bytes(1)))),
                Priority.NORMAL))
        .expectSubscription()
        .expectNoEvent(TIMEOUT.minusMillis(1))
        .thenAwait(Duration.ofMillis(1))
        .expectErrorMessage("The body did not arrive within 60000 ms.")
        .verify(Duration.ofSeconds(30));
  }

  @Test
  void aDeclaredLengthReservesNextToNothing() {
    var request =
        MockServerHttpRequest.post("/")
            .contentLength(MAX_BODY)
            .body(pieces(bytes(1), 1).concatWith(Flux.never()));
    Disposable reading = read(request, Priority.NORMAL).subscribe();
    assertThat(budget.held()).isBetween(1L, 256L);
    reading.dispose();
  }

  @Test
  void aBudgetFullOfBulkStillAdmitsHigh() {
    Body first = read(sized(MAX_BODY), Priority.LOW).block();
    Body second = read(sized(200_000), Priority.NORMAL).block();

    Refusal refusal = refusal(read(sized(70_000), Priority.NORMAL));
    assertThat(refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);
    assertThat(refusal.retryAfter()).isPositive();
    Body urgent = read(sized(70_000), Priority.HIGH).block();
    assertThat(refusal(read(sized(70_000), Priority.HIGH))).isEqualTo(refusal);

    first.release();
    read(sized(1), Priority.LOW).block().release();
    second.release();
    urgent.release();
  }

  @Test
  void aBrokenConnectionIsPassedOn() {
    IOException reset = new IOException("reset");
    var request = post(pieces(bytes(1000), 100).concatWith(Flux.error(reset)));
    StepVerifier.create(read(request, Priority.NORMAL)).verifyErrorMatches(reset::equals);
  }

  @Test
  void aWholeBodyThatNobodyAskedForIsReleasedOnCancel() {
    StepVerifier.create(read(sized(1000), Priority.NORMAL), 0)
        .then(() -> assertThat(budget.held()).isEqualTo(1000))
        .thenCancel()
        .verify();
  }

  @Test
  void aCancelThatRacesTheLastByteLeaksNothing() {
    for (int run = 0; run < 2_000; run++) {
      Sinks.Empty<DataBuffer> end = Sinks.empty();
      var request = post(pieces(bytes(10), 10).concatWith(end.asMono()));
      Disposable reading = read(request, Priority.NORMAL).doOnNext(Body::release).subscribe();
      CompletableFuture<Void> cancel = CompletableFuture.runAsync(reading::dispose);
      end.tryEmitEmpty();
      cancel.join();
      assertThat(budget.held()).isZero();
    }
  }

  @Test
  void watchingCopiesTheFirstPassAndChangesNothing() {
    byte[] bytes = bytes(100_000);
    ServerHttpRequest request = watch(post(pieces(bytes, 999)));

    assertThat(drain(request)).isEqualTo(bytes);
    assertThat(drain(request)).isEqualTo(bytes);

    assertThat(watched).hasSize(1);
    Body copy = watched.get(0).block();
    assertThat(drain(copy.replay(request))).isEqualTo(bytes);
    copy.release();
  }

  @Test
  void watchingForwardsWhatReadingWouldRefuse() {
    byte[] bytes = bytes(2 * MAX_BODY);
    assertThat(drain(watch(post(pieces(bytes, 999))))).isEqualTo(bytes);
    assertThat(drain(watch(sized(bytes.length)))).isEqualTo(bytes);
    assertThat(watched).hasSize(2).allMatch(read -> refusal(read).reason() == Reason.TOO_LARGE);
  }

  @Test
  void watchingReportsASlowBodyAndLetsItGoOn() {
    StepVerifier.withVirtualTime(
            () -> {
              var slow = Flux.interval(TIMEOUT.minusSeconds(1)).take(3).map(i -> buffer(bytes(1)));
              return watch(post(slow)).getBody().map(DataBufferUtils::release);
            })
        .thenAwait(TIMEOUT.multipliedBy(3))
        .expectNextCount(3)
        .verifyComplete();
    assertThat(watched).singleElement().matches(read -> refusal(read).reason() == Reason.TOO_SLOW);
  }

  @Test
  void watchingEndsEmptyWhenForwardingStops() {
    var request = post(pieces(bytes(10), 10).concatWith(Flux.never()));
    watch(request).getBody().subscribe(DataBufferUtils::release).dispose();
    assertThat(watched).singleElement().matches(read -> read.block() == null);
  }

  private ServerHttpRequest watch(ServerHttpRequest request) {
    return reader.watch(request, budget.share(Priority.LOW), watched::add);
  }

  private Mono<Body> read(MockServerHttpRequest request, Priority priority) {
    return reader.read(MockServerWebExchange.from(request), budget.share(priority));
  }

  private static Refusal refusal(Mono<Body> read) {
    return catchThrowableOfType(RefusedException.class, read::block).refusal();
  }

  private MockServerHttpRequest sized(int size) {
    return MockServerHttpRequest.post("/").contentLength(size).body(pieces(bytes(size), 8192));
  }

  private static MockServerHttpRequest post(Flux<DataBuffer> body) {
    return MockServerHttpRequest.post("/").body(body);
  }

  private Flux<DataBuffer> pieces(byte[] bytes, int size) {
    return Flux.fromIterable(Requests.split(bytes, size)).map(this::buffer);
  }

  private DataBuffer buffer(byte[] bytes) {
    ByteBuf buffer = Unpooled.wrappedBuffer(bytes);
    sent.add(buffer);
    return BUFFERS.wrap(buffer);
  }

  private static byte[] bytes(int size) {
    byte[] bytes = new byte[size];
    new Random(size).nextBytes(bytes);
    return bytes;
  }

  private static byte[] drain(ServerHttpRequest request) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (DataBuffer buffer : request.getBody().toIterable()) {
      byte[] piece = new byte[buffer.readableByteCount()];
      DataBufferUtils.release(buffer.read(piece));
      all.writeBytes(piece);
    }
    return all.toByteArray();
  }
}
