package dev.windowlimit.internal.body;

import dev.windowlimit.internal.engine.ByteBudget;
import dev.windowlimit.policy.RefusedException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.util.context.Context;

/**
 * Reads request bodies onto the heap, within one budget for the whole application.
 *
 * <p>A request is read before it queues: an unread body hides a caller's hang-up, and a slow upload
 * would outlive its permit.
 */
public final class BodyReader {

  private static final Mono<Body> NO_BODY = Mono.just(Body.EMPTY);

  private static final String READ_AHEAD = BodyReader.class.getName() + ".readAhead";

  private final int maxSize;
  private final Duration timeout;

  public BodyReader(int maxBodySize, Duration timeout) {
    this.maxSize = maxBodySize;
    this.timeout = timeout;
  }

  /**
   * Reads the whole body, which whoever receives it must release.
   *
   * <p>Fails with a {@link RefusedException} if the body is too large, too slow or over the budget.
   * The rest of it is then unread, so the answer should close the connection. An error of the
   * connection itself is passed on as it is.
   */
  public Mono<Body> read(ServerWebExchange exchange, ByteBudget.Share budget) {
    ServerHttpRequest request = exchange.getRequest();
    long declaredSize = declaredSize(request);
    if (declaredSize == 0) {
      return NO_BODY;
    }
    if (declaredSize > maxSize) {
      return Mono.error(BodyCopy.tooLarge(maxSize));
    }
    long paid = bytesReadAhead(exchange);
    return Mono.create(
        sink -> new Drain(new BodyCopy(budget, paid, maxSize, declaredSize), sink).start(request));
  }

  /** Like {@link #read}, for a copy that the request will hold beside the one that is counted. */
  public Mono<Body> readAhead(ServerWebExchange exchange, ByteBudget.Share budget) {
    return read(exchange, budget)
        .doOnNext(body -> exchange.getAttributes().put(READ_AHEAD, body.size()));
  }

  public static long bytesReadAhead(ServerWebExchange exchange) {
    return exchange.getAttributeOrDefault(READ_AHEAD, 0L);
  }

  /**
   * For a dry run: the request, with a body that streams through unchanged while a copy is kept.
   *
   * @param whenRead gets, at most once, what {@link #read} would have given, or an empty Mono if
   *     forwarding stopped half way. It must release the body. It is not called if a body that is
   *     needed for the outcome is never subscribed to.
   */
  public ServerHttpRequest watch(
      ServerHttpRequest request, ByteBudget.Share budget, Consumer<Mono<Body>> whenRead) {
    long declaredSize = declaredSize(request);
    if (declaredSize == 0 || declaredSize > maxSize) {
      whenRead.accept(declaredSize == 0 ? NO_BODY : Mono.error(BodyCopy.tooLarge(maxSize)));
      return request;
    }
    AtomicBoolean copied = new AtomicBoolean();
    Flux<DataBuffer> body =
        Flux.defer(() ->
            copied.getAndSet(true)
                ? request.getBody()
                : copying(request, new BodyCopy(budget, 0, maxSize, declaredSize), whenRead));
    return new ServerHttpRequestDecorator(request) {
      @Override
      public Flux<DataBuffer> getBody() {
        return body;
      }
    };
  }

  private Flux<DataBuffer> copying(
      ServerHttpRequest request, BodyCopy copy, Consumer<Mono<Body>> whenRead) {
    Upload upload =
        new Upload(
            copy,
            timeout,
            body -> whenRead.accept(Mono.just(body)),
            cause -> whenRead.accept(Mono.error(cause)));
    upload.startClock(request);
    return request
        .getBody()
        .doOnNext(upload::add)
        .doOnComplete(upload::finish)
        .doOnError(upload::fail)
        .doOnCancel(() -> {
          if (upload.discard()) {
            whenRead.accept(Mono.empty());
          }
        });
  }

  /** The size that the headers promise, or -1 if only reading will tell. */
  private static long declaredSize(ServerHttpRequest request) {
    HttpHeaders headers = request.getHeaders();
    long length = headers.getContentLength();
    boolean plainGet =
        length < 0
            && HttpMethod.GET.equals(request.getMethod())
            && headers.getFirst(HttpHeaders.TRANSFER_ENCODING) == null;
    return plainGet ? 0 : length;
  }

  /** Pulls a body into an upload, and lets go of each network buffer at once. */
  private final class Drain extends BaseSubscriber<DataBuffer> {

    private final MonoSink<Body> sink;
    private final Upload upload;

    Drain(BodyCopy copy, MonoSink<Body> sink) {
      this.sink = sink;
      this.upload = new Upload(copy, timeout, sink::success, this::stop);
    }

    void start(ServerHttpRequest request) {
      sink.onCancel(() -> {
        upload.abandon();
        cancel();
      });
      request.getBody().subscribe(this);
      upload.startClock(request);
    }

    private void stop(Throwable cause) {
      cancel();
      sink.error(cause);
    }

    @Override
    public Context currentContext() {
      return Context.of(sink.contextView());
    }

    @Override
    protected void hookOnNext(DataBuffer buffer) {
      try {
        upload.add(buffer);
      } finally {
        DataBufferUtils.release(buffer);
      }
    }

    @Override
    protected void hookOnComplete() {
      upload.finish();
    }

    @Override
    protected void hookOnError(Throwable cause) {
      upload.fail(cause);
    }
  }
}
