package dev.windowlimit.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http.EmptyHttpHeaders;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.ConnectionProvider;
import reactor.netty.resources.LoopResources;

/**
 * Sends POST requests on a timetable, whether or not earlier ones have been answered, and never
 * sends one twice. The functions that shape a request are given its number, from 0.
 *
 * <pre>{@code
 * List<Call> calls = Load.to(first, second).rate(400, Duration.ofSeconds(5)).run();
 * }</pre>
 */
public final class Load {
  private static final AtomicLong IDS = new AtomicLong();
  private static final HttpClient CLIENT =
      HttpClient.create(
              ConnectionProvider.builder("load")
                  .maxConnections(50_000)
                  .maxIdleTime(Duration.ofSeconds(20))
                  .evictInBackground(Duration.ofSeconds(5))
                  .lifo()
                  .build())
          .runOn(LoopResources.create("load", 1, true))
          .disableRetry(true);

  private final List<String> urls;
  private final Map<String, IntFunction<String>> headers = new HashMap<>();
  private final Queue<Call> calls = new ConcurrentLinkedQueue<>();
  private final Thread sender = new Thread(this::sendAll, "load");
  private int count = 1;
  private int together = 1;
  private double gapNanos;
  private int maxOpen = Integer.MAX_VALUE;
  private Duration timeout = Duration.ofSeconds(60);
  private IntUnaryOperator messages = number -> 1;
  private IntFunction<Publisher<byte[]>> body = number -> Mono.just("{}".getBytes(UTF_8));
  private Consumer<Call> listener = calls::add;
  private volatile boolean stopped;

  private Load(List<String> urls) {
    this.urls = urls;
  }

  /** One request, until told otherwise. Requests go to the URLs in turn. */
  public static Load to(String... urls) {
    return to(List.of(urls));
  }

  public static Load to(List<String> urls) {
    return new Load(urls);
  }

  /** Evenly spaced requests. */
  public Load rate(double perSecond, Duration lasting) {
    count = (int) Math.round(perSecond * lasting.toMillis() / 1000);
    gapNanos = 1e9 / perSecond;
    return this;
  }

  /** This many requests at once. */
  public Load burst(int requests) {
    count = requests;
    gapNanos = 0;
    return this;
  }

  /** This many requests at once, again and again. */
  public Load bursts(int requests, Duration every, Duration lasting) {
    count = requests * (int) lasting.dividedBy(every);
    together = requests;
    gapNanos = every.toNanos();
    return this;
  }

  /** Holds requests back while this many are unanswered. */
  public Load maxOpen(int requests) {
    maxOpen = requests;
    return this;
  }

  /** When a caller gives up and hangs up. One minute by default. */
  public Load timeout(Duration limit) {
    timeout = limit;
    return this;
  }

  /** The messages in each request, sent as the {@link Provider#MESSAGES} header. */
  public Load messages(IntUnaryOperator each) {
    messages = each;
    return this;
  }

  public Load header(String name, IntFunction<String> value) {
    headers.put(name, value);
    return this;
  }

  /** The body, sent with its length. */
  public Load body(IntFunction<byte[]> each) {
    return streamedBody(number -> Mono.just(each.apply(number)));
  }

  /** The body. A {@code Flux} is sent in chunks, each as it comes. */
  public Load streamedBody(IntFunction<Publisher<byte[]>> each) {
    body = each;
    return this;
  }

  /** Hands each call over as it ends, and keeps none. */
  public Load onEnd(Consumer<Call> each) {
    listener = each;
    return this;
  }

  public Load start() {
    sender.setDaemon(true);
    sender.start();
    return this;
  }

  /** Sends no more. Requests that are on their way go on. */
  public Load stop() {
    stopped = true;
    return this;
  }

  /** Waits until every request has ended, and returns them in the order in which they were sent. */
  public List<Call> await() {
    try {
      sender.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
    return calls.stream().sorted(Comparator.comparingLong(Call::id)).toList();
  }

  public List<Call> run() {
    return start().await();
  }

  private void sendAll() {
    CLIENT.warmup().block();
    Semaphore open = new Semaphore(maxOpen);
    long start = System.nanoTime();
    for (int number = 0; number < count && !stopped; number++) {
      Waiting.sleepUntil(start + (long) (number / together * gapNanos));
      open.acquireUninterruptibly();
      send(number).doFinally(signal -> open.release()).subscribe(listener);
    }
    open.acquireUninterruptibly(maxOpen);
  }

  private Mono<Call> send(int number) {
    long id = IDS.getAndIncrement();
    String url = urls.get(number % urls.size());
    int size = messages.applyAsInt(number);
    long sent = System.nanoTime();
    return CLIENT
        .headers(all -> {
          all.set(Provider.CALL, id).set(Provider.MESSAGES, size);
          all.set("Content-Type", "application/json");
          headers.forEach((name, value) -> all.set(name, value.apply(number)));
        })
        .post()
        .uri(url)
        .send((request, out) -> out.sendByteArray(body.apply(number)))
        .responseSingle((response, content) ->
            content
                .asString()
                .defaultIfEmpty("")
                .map(text ->
                    new Call(
                        id,
                        url,
                        size,
                        sent,
                        System.nanoTime(),
                        response.status().code(),
                        response.responseHeaders(),
                        text)))
        .single()
        .timeout(timeout)
        .onErrorResume(error ->
            Mono.just(
                new Call(
                    id,
                    url,
                    size,
                    sent,
                    System.nanoTime(),
                    Call.NO_ANSWER,
                    EmptyHttpHeaders.INSTANCE,
                    error.toString())));
  }
}
