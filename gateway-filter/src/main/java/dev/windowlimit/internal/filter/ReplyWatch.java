package dev.windowlimit.internal.filter;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.reply.BackOff;
import dev.windowlimit.internal.reply.ReplyPeek;
import dev.windowlimit.internal.reply.ReplyStart;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.FullHttpResponse;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.function.client.WebClientResponseException;
import org.springframework.web.server.ServerWebExchange;
import reactor.netty.Connection;
import reactor.netty.http.client.HttpClientResponse;

/** Brings one attempt's reply to the back-off rules, once, from wherever it can be seen first. */
final class ReplyWatch {

  private final ServerWebExchange exchange;
  private final BackOff backOff;
  private final ChannelLimiter limiter;
  private volatile boolean seen;

  ReplyWatch(ServerWebExchange exchange, BackOff backOff, ChannelLimiter limiter) {
    this.exchange = exchange;
    this.backOff = backOff;
    this.limiter = limiter;
  }

  /** After routing, this runs as the reply's headers arrive, before any of its body. */
  void completed() {
    if (!isFirstLook()) {
      return;
    }
    HttpClientResponse reply = exchange.getAttribute(CLIENT_RESPONSE_ATTR);
    Connection connection = exchange.getAttribute(CLIENT_RESPONSE_CONN_ATTR);
    if (reply != null && connection != null) {
      ReplyStart body = backOff.judge(reply.status().code(), reply.responseHeaders(), limiter);
      if (body != null) {
        connection.addHandlerLast(new ReplyPeek(body));
      }
    } else if (!mayBeStockLimiters()) {
      finish(judgeAnswer(), ByteBuffer.allocate(0));
    }
  }

  /** A filter that has done the sending itself begins to write the reply. */
  @Nullable ReplyStart answering() {
    return isFirstLook() ? judgeAnswer() : null;
  }

  /** Such a filter's {@code WebClient} has turned the reply into an error. */
  void thrown(WebClientResponseException reply) {
    if (isFirstLook()) {
      finish(
          judge(reply.getStatusCode(), reply.getHeaders()),
          ByteBuffer.wrap(reply.getResponseBodyAsByteArray()));
    }
  }

  void handshakeAnswered(FullHttpResponse reply) {
    if (isFirstLook()) {
      finish(
          backOff.judge(reply.status().code(), reply.headers(), limiter),
          reply.content().nioBuffer());
    }
  }

  private boolean isFirstLook() {
    boolean first = backOff.hasRules() && !seen;
    seen = true;
    return first;
  }

  /** The gateway's own limiter answers 429 with no body. One caller's excess must not pause all. */
  private boolean mayBeStockLimiters() {
    Route route = exchange.getAttribute(GATEWAY_ROUTE_ATTR);
    return route != null && route.getFilters().stream().anyMatch(StockFilter.RATE_LIMITER::is);
  }

  private @Nullable ReplyStart judgeAnswer() {
    ServerHttpResponse answer = exchange.getResponse();
    return judge(answer.getStatusCode(), answer.getHeaders());
  }

  private @Nullable ReplyStart judge(@Nullable HttpStatusCode status, HttpHeaders headers) {
    DefaultHttpHeaders copy = new DefaultHttpHeaders();
    headers.forEach(copy::add);
    return backOff.judge(status == null ? 200 : status.value(), copy, limiter);
  }

  private static void finish(@Nullable ReplyStart body, ByteBuffer whole) {
    if (body != null) {
      body.add(whole);
      body.finish();
    }
  }
}
