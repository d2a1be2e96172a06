package dev.windowlimit.internal.body;

import dev.windowlimit.internal.engine.ByteBudget;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.core.publisher.Flux;

/** A request's whole body on the heap. It counts against max-queued-bytes until released. */
public final class Body {

  public static final Body EMPTY = new Body(List.of(), 0, null);

  private final List<byte[]> chunks;
  private final long size;
  private final ByteBudget.@Nullable Share budget;
  private final AtomicBoolean released = new AtomicBoolean();

  Body(List<byte[]> chunks, long size, ByteBudget.@Nullable Share budget) {
    this.chunks = chunks;
    this.size = size;
    this.budget = budget;
  }

  /** The number of bytes, as they were sent. */
  public long size() {
    return size;
  }

  /** Gives the body's share of the budget back, once. A replay that is under way is unharmed. */
  public void release() {
    if (budget != null && released.compareAndSet(false, true)) {
      budget.giveBack(size);
    }
  }

  /** The request with these bytes as its body, for any number of subscriptions. */
  public ServerHttpRequest replay(ServerHttpRequest request) {
    return replay(request, DefaultDataBufferFactory.sharedInstance);
  }

  /** The same, in buffers of this kind. */
  public ServerHttpRequest replay(ServerHttpRequest request, DataBufferFactory buffers) {
    if (size == 0) {
      return request;
    }
    return new ServerHttpRequestDecorator(request) {
      @Override
      public Flux<DataBuffer> getBody() {
        return Flux.fromIterable(chunks).map(buffers::wrap);
      }
    };
  }

  public List<byte[]> chunks() {
    return chunks;
  }
}
