package dev.windowlimit.internal.filter;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;

import java.net.URI;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Stands just before the routing filters, where every attempt passes whatever repeats it. */
public final class AttemptGate implements GlobalFilter, Ordered {

  /** The first routing filter after it is the WebSocket one, at the lowest precedence but one. */
  static final int ORDER = LOWEST_PRECEDENCE - 2;

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    Passages passages = Passages.find(exchange);
    if (passages == null) {
      return chain.filter(exchange);
    }
    URI target = exchange.getAttribute(GATEWAY_REQUEST_URL_ATTR);
    if (target != null && "forward".equals(target.getScheme())) {
      // If that leads to another route, the request comes by here again.
      passages.forwarded();
      return chain.filter(exchange);
    }
    return passages.route(chain.filter(exchange));
  }

  @Override
  public int getOrder() {
    return ORDER;
  }
}
