package dev.windowlimit.internal.filter;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.isAlreadyRouted;

import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.permit.WatchedSend;
import dev.windowlimit.internal.reply.ReplyStart;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.FullHttpResponse;
import java.net.URI;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.reactive.function.client.WebClientResponseException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;

/**
 * One send, under one permit. It is charged from the moment that the filter passes it on, since a
 * later filter may do the sending, unless the limiter knows all those filters and that none did.
 *
 * <p>The route's filter and each checkpoint after it run the rest of the chain through {@link
 * #run}. The last of them is nearest to the provider, so the end of its part is the end of the
 * attempt.
 */
final class Attempt {

  private static final int FIRST_ERROR_STATUS = 400;

  private final ServerWebExchange exchange;
  private final @Nullable Permit permit;
  private final ReplyWatch replies;
  private final @Nullable Object breakerFailure;
  private final AtomicInteger depth = new AtomicInteger();
  private final AtomicBoolean routed = new AtomicBoolean();
  private volatile boolean over;
  private volatile boolean refused;

  /** Whether all filters from here to routing are known not to send. */
  private final BooleanSupplier onlyRoutingSends;

  /** A dry run has no permit, and only its replies are watched. */
  Attempt(
      ServerWebExchange exchange,
      @Nullable Permit permit,
      ReplyWatch replies,
      BooleanSupplier onlyRoutingSends) {
    this.onlyRoutingSends = onlyRoutingSends;
    this.exchange = exchange;
    this.permit = permit;
    this.replies = replies;
    this.breakerFailure = exchange.getAttribute(CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR);
  }

  @Nullable Permit permit() {
    return permit;
  }

  /** Whether the request may go on under this attempt. It may be routed once. */
  boolean covers(boolean routing) {
    return !over && (!routing || routed.compareAndSet(false, true));
  }

  /** Whether a circuit breaker has sent the request to its fallback, which is not the provider. */
  @SuppressWarnings("ReferenceEquality")
  boolean fellBack() {
    return exchange.getAttribute(CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR) != breakerFailure;
  }

  /** Notes that the limiter has refused, on this route or on one that it forwards to. */
  void refused() {
    refused = true;
  }

  Mono<Void> run(Mono<Void> rest) {
    int level = depth.incrementAndGet();
    return new WatchedSend<>(
        rest,
        new WatchedSend.Watcher() {
          @Override
          public void succeeded() {
            if (endsAsSent(level)) {
              completed();
            }
          }

          @Override
          public void brokeOff(@Nullable Throwable error) {
            if (endsAsSent(level)) {
              failed(error);
            }
          }
        });
  }

  /** Ends the attempt if this part is its last, and says whether something may have been sent. */
  private boolean endsAsSent(int level) {
    if (level != depth.get() || over) {
      return false;
    }
    over = true;
    boolean unsent = endedBeforeRouting();
    if (unsent && permit != null) {
      permit.notSent();
    }
    return !unsent;
  }

  /** Takes the attempt's one routing if it says yes, since another thread may be about to. */
  private boolean endedBeforeRouting() {
    return !routed.get()
        && onlyRoutingSends.getAsBoolean()
        && !isAlreadyRouted(exchange)
        && !fellBack()
        && routed.compareAndSet(false, true);
  }

  private void completed() {
    HttpStatusCode status = exchange.getResponse().getStatusCode();
    boolean accepted = status == null || status.value() < FIRST_ERROR_STATUS;
    if (!isFromProvider()) {
      unanswered();
    } else if (accepted && isUpgrade() && routed.get() && isAlreadyRouted(exchange)) {
      // The gateway answers the caller's handshake before it makes its own.
      written(false);
      if (permit != null) {
        permit.freeSlot();
      }
    } else {
      replies.completed();
      answered(accepted);
    }
  }

  private void failed(@Nullable Throwable error) {
    if (error instanceof WebClientResponseException reply) {
      replies.thrown(reply);
      answered(false);
    } else {
      unanswered();
    }
  }

  private void answered(boolean accepted) {
    keepSlotUntilReplyEnds();
    if (permit != null && accepted) {
      permit.accepted();
    } else if (permit != null) {
      permit.rejected();
    }
  }

  /** The gateway passes the provider's body on only after the route's filters have ended. */
  private void keepSlotUntilReplyEnds() {
    Runnable freeSlot = permit == null ? null : permit.takeSlot();
    if (freeSlot != null) {
      Connection provider = exchange.getAttribute(CLIENT_RESPONSE_CONN_ATTR);
      Mono<Void> end = provider == null ? Mono.empty() : provider.onTerminate();
      end.doFinally(_ -> freeSlot.run()).onErrorComplete().subscribe();
    }
  }

  private void unanswered() {
    if (permit != null) {
      permit.unanswered();
    }
  }

  /** The gateway's HTTP client is about to write to this connection. */
  void connected(Connection connection) {
    if (isUpgrade()) {
      connection.addHandlerLast(new HandshakePeek());
    }
  }

  void written(boolean connectionProven) {
    // Before routing, it is a filter that uses the gateway's client for something else.
    if (permit != null && isAlreadyRouted(exchange)) {
      permit.written(connectionProven);
    }
  }

  void connectionFailed() {
    if (isUpgrade()) {
      unanswered();
    }
  }

  /** Sees the provider's reply to a WebSocket handshake, which the gateway keeps to itself. */
  private final class HandshakePeek extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      if (message instanceof FullHttpResponse reply) {
        replies.handshakeAnswered(reply);
        answered(reply.status().code() < FIRST_ERROR_STATUS);
      }
      context.fireChannelRead(message);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      unanswered();
      context.fireChannelInactive();
    }
  }

  /** Where to copy the answer that is about to be written, if back-off rules need it. */
  @Nullable ReplyStart answering() {
    return isFromProvider() ? replies.answering() : null;
  }

  private boolean isFromProvider() {
    return !refused && !fellBack();
  }

  private boolean isUpgrade() {
    URI target = exchange.getAttribute(GATEWAY_REQUEST_URL_ATTR);
    return target != null && ("ws".equals(target.getScheme()) || "wss".equals(target.getScheme()));
  }
}
