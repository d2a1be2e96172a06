package dev.windowlimit.testing;

import dev.windowlimit.testing.KernelTimes.Span;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.Http11SslContextSpec;
import reactor.netty.http.Http2SslContextSpec;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.server.HttpServer;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;
import reactor.netty.resources.LoopResources;
import reactor.netty.tcp.SslProvider.GenericSslContextSpec;

/**
 * Plays the provider, and records when each whole request arrives.
 *
 * <p>A provider that loses the processor for a while reads a bunch of requests that did not arrive
 * as one. So on Linux it takes the times from the kernel.
 *
 * <p>Elsewhere, and for HTTP/2, whose requests share a socket, an arrival is a wider interval. One
 * thread does all the work and notes the time every millisecond, polling its sockets between any
 * two ticks. A request takes at most two polls to be read, one to accept its connection and one to
 * read it, so it arrived after the third tick back.
 */
public final class Provider implements AutoCloseable {
  /** The request header that says how many messages a request carries. One if absent. */
  public static final String MESSAGES = "X-Messages";

  /** The header with a call's id. The provider sends it back. */
  public static final String CALL = "X-Call";

  public static final Reply ACCEPTED = new Reply(200, "{\"ok\":true}");

  private static final int BACKLOG = 4096;
  private static final int READ_IN_ONE_POLL = 1024;

  /** What the provider answers. */
  public record Reply(int status, String body) {}

  private final LoopResources loop = LoopResources.create("provider", 1, true);
  private final Map<String, Function<Arrival, Mono<Reply>>> answers = new ConcurrentHashMap<>();
  private final Map<String, List<Arrival>> arrivals = new ConcurrentHashMap<>();
  private final Map<String, Integer> open = new ConcurrentHashMap<>();
  private final Map<String, Integer> mostOpen = new ConcurrentHashMap<>();
  private final long[] ticks = new long[3];
  private final String scheme;
  private final DisposableServer server;
  private volatile boolean recording = true;
  private volatile boolean kernelTimes;
  private volatile boolean keepAlive = true;

  private Provider(String scheme, HttpServer settings, boolean askKernel) {
    this.scheme = scheme;
    Arrays.fill(ticks, System.nanoTime());
    server =
        settings
            .host(Loopback.HOST)
            .runOn(loop)
            .option(ChannelOption.SO_BACKLOG, BACKLOG)
            .doOnBound(bound -> acceptAllInOnePoll(bound))
            .doOnChannelInit((observer, connection, address) -> watch(connection))
            .handle(this::receive)
            .bindNow();
    kernelTimes = askKernel && KernelTimes.enable(server.channel());
    ScheduledExecutorService thread = server.channel().eventLoop();
    thread.execute(() -> tick(thread));
  }

  public static Provider start() {
    return start(0);
  }

  public static Provider start(int port) {
    return new Provider("http", HttpServer.create().port(port), true);
  }

  /** Starts a provider as it is where the kernel gives no times. */
  static Provider startWithoutKernelTimes() {
    return new Provider("http", HttpServer.create().port(0), false);
  }

  /** Starts a provider that speaks only TLS, with {@code HTTP11} or {@code H2}. */
  public static Provider startTls(Certificate certificate, HttpProtocol protocol) {
    GenericSslContextSpec<?> tls =
        protocol == HttpProtocol.H2
            ? Http2SslContextSpec.forServer(certificate.pem().toFile(), certificate.key().toFile())
            : Http11SslContextSpec.forServer(
                certificate.pem().toFile(), certificate.key().toFile());
    return new Provider(
        "https",
        HttpServer.create().port(0).protocol(protocol).secure(s -> s.sslContext(tls)),
        protocol != HttpProtocol.H2);
  }

  public int port() {
    return server.port();
  }

  public String url() {
    return scheme + "://" + Loopback.HOST + ":" + port();
  }

  /**
   * Sets the answer for one path; {@code Mono.never()} hangs. The function runs on the provider's
   * only thread and must not block.
   */
  public void answer(String path, Function<Arrival, Mono<Reply>> answer) {
    answers.put(path, answer);
  }

  /** From now on, closes each connection after one reply. */
  public Provider closeEachConnection() {
    keepAlive = false;
    return this;
  }

  /** Turns the record of arrivals off or on. A throughput run has no use for it. */
  public void record(boolean on) {
    recording = on;
  }

  /** Returns the arrivals at one path since the last call, and forgets them. */
  public Arrivals take(String path) {
    List<Arrival> taken = arrivals.remove(path);
    return new Arrivals(taken == null ? List.of() : taken);
  }

  /** Returns the arrivals at all paths since the last call, and forgets them. */
  public Arrivals take() {
    return new Arrivals(
        arrivals.keySet().stream()
            .flatMap(path -> take(path).list().stream())
            .sorted((a, b) -> Long.signum(a.latestNanos() - b.latestNanos()))
            .toList());
  }

  /**
   * Returns the most requests that were open at once at one path since the last call. A request is
   * open from being read until its reply is about to be written, so a pause cannot raise the
   * figure.
   */
  public int takeMostOpen(String path) {
    return Objects.requireNonNullElse(mostOpen.remove(path), 0);
  }

  LoopResources loop() {
    return loop;
  }

  /** On the provider's thread: what is being read now came after this time. */
  long polledNanos() {
    return ticks[0];
  }

  @Override
  public void close() {
    server.disposeNow();
    loop.disposeLater(Duration.ZERO, Duration.ofSeconds(5)).block();
  }

  private void watch(Channel connection) {
    if (kernelTimes) {
      KernelTimes.watch(connection, () -> recording);
    }
  }

  private static void acceptAllInOnePoll(DisposableServer bound) {
    bound
        .channel()
        .config()
        .setRecvByteBufAllocator(
            new ServerChannelRecvByteBufAllocator().maxMessagesPerRead(BACKLOG));
  }

  // Scheduled afresh each time: Netty polls before it runs a task that another task scheduled.
  @SuppressWarnings("FutureReturnValueIgnored")
  private void tick(ScheduledExecutorService thread) {
    System.arraycopy(ticks, 1, ticks, 0, ticks.length - 1);
    ticks[ticks.length - 1] = System.nanoTime();
    thread.schedule(() -> tick(thread), 1, TimeUnit.MILLISECONDS);
  }

  private Mono<Void> receive(HttpServerRequest request, HttpServerResponse response) {
    Channel[] connection = new Channel[1];
    request.withConnection(its -> connection[0] = its.channel());
    Span head = lastRead(connection[0]);
    // The end of a large body has to wait until the provider reads, so only its head gives a bound.
    boolean large = request.requestHeaders().getInt("Content-Length", 0) > READ_IN_ONE_POLL;
    return request
        .receive()
        .then(
            Mono.defer(() -> {
              Span end = lastRead(connection[0]);
              return arrive(
                  request, response, (large ? head : end).earliestNanos(), end.latestNanos());
            }));
  }

  private Span lastRead(Channel connection) {
    Span stamped = KernelTimes.last(connection);
    return stamped != null ? stamped : new Span(polledNanos(), System.nanoTime());
  }

  private Mono<Void> arrive(
      HttpServerRequest request,
      HttpServerResponse response,
      long earliestNanos,
      long latestNanos) {
    if (!keepAlive) {
      response.keepAlive(false);
    }
    HttpHeaders headers = request.requestHeaders();
    String call = headers.get(CALL, "-1");
    Arrival arrival =
        new Arrival(
            earliestNanos,
            latestNanos,
            System.nanoTime(),
            request.fullPath().intern(),
            Long.parseLong(call),
            headers.getInt(MESSAGES, 1),
            (scheme + " " + request.protocol()).intern());
    if (recording) {
      arrivals.compute(
          arrival.path(),
          (path, earlier) -> {
            List<Arrival> list = earlier == null ? new ArrayList<>() : earlier;
            list.add(arrival);
            return list;
          });
    }
    Mono<Reply> answer =
        answers.getOrDefault(arrival.path(), any -> Mono.just(ACCEPTED)).apply(arrival);
    return (recording ? countedAsOpen(arrival.path(), answer) : answer)
        .flatMap(reply ->
            response
                .status(reply.status())
                .header("Content-Type", "application/json")
                .header(CALL, call)
                .sendString(Mono.just(reply.body()))
                .then());
  }

  private Mono<Reply> countedAsOpen(String path, Mono<Reply> answer) {
    return Mono.using(
        () -> mostOpen.merge(path, open.merge(path, 1, Integer::sum), Math::max),
        _ -> answer,
        _ -> open.merge(path, -1, Integer::sum));
  }
}
