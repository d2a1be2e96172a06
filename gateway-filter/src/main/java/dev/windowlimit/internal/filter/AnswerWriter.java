package dev.windowlimit.internal.filter;

import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Writes a refusal once the route's filters have had their say, as the gateway does a reply. */
public final class AnswerWriter implements GlobalFilter, Ordered {

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    return chain.filter(exchange).then(Mono.defer(() -> writeRefusal(exchange)));
  }

  private static Mono<Void> writeRefusal(ServerWebExchange exchange) {
    Passages passages = Passages.find(exchange);
    return passages == null ? Mono.empty() : passages.writeRefusal(exchange.getResponse());
  }

  /** Outside {@code ModifyResponseBody}, which expects the provider's format. */
  @Override
  public int getOrder() {
    return NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER - 2;
  }
}
