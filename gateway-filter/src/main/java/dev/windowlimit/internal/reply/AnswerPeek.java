package dev.windowlimit.internal.reply;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Copies an answer that a later filter, a function or a controller writes, for back-off rules. */
public final class AnswerPeek extends ServerHttpResponseDecorator {

  private final Supplier<@Nullable ReplyStart> whenWritten;

  /** The supplier is asked as the body begins, and gives nothing if no rule needs it. */
  public AnswerPeek(ServerHttpResponse response, Supplier<@Nullable ReplyStart> whenWritten) {
    super(response);
    this.whenWritten = whenWritten;
  }

  @Override
  public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
    ReplyStart copy = whenWritten.get();
    if (copy == null) {
      return super.writeWith(body);
    }
    Flux<? extends DataBuffer> copied =
        copying(body, copy).doOnTerminate(copy::finish).doOnCancel(copy::finish);
    // The server gives a Mono a Content-Length, and sends anything else in chunks.
    return super.writeWith(body instanceof Mono ? copied.singleOrEmpty() : copied);
  }

  @Override
  public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
    ReplyStart copy = whenWritten.get();
    return copy == null
        ? super.writeAndFlushWith(body)
        : super.writeAndFlushWith(Flux.from(body).map(part -> copying(part, copy)))
            .doOnTerminate(copy::finish)
            .doOnCancel(copy::finish);
  }

  private static Flux<? extends DataBuffer> copying(
      Publisher<? extends DataBuffer> body, ReplyStart copy) {
    return Flux.from(body)
        .doOnNext(buffer -> {
          try (DataBuffer.ByteBufferIterator views = buffer.readableByteBuffers()) {
            views.forEachRemaining(copy::add);
          }
        });
  }
}
