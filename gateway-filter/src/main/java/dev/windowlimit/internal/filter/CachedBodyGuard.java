package dev.windowlimit.internal.filter;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CACHED_REQUEST_BODY_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CACHED_SERVER_HTTP_REQUEST_DECORATOR_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.windowlimit.internal.body.Body;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.policy.RefusedException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.gateway.event.EnableBodyCachingEvent;
import org.springframework.cloud.gateway.filter.AdaptCachedBodyGlobalFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.context.ApplicationListener;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * For {@code Retry} and a circuit breaker's fallback, the gateway caches a route's bodies before
 * any of its filters run, with no cap and no deadline. On a limited route this reads them first,
 * within the limiter's bounds, and the gateway caches what was read.
 */
public final class CachedBodyGuard
    implements GlobalFilter, Ordered, ApplicationListener<EnableBodyCachingEvent> {

  private static final int ORDER = new AdaptCachedBodyGlobalFilter().getOrder() - 1;

  private final LiveRoutes routes;

  /** Like the gateway, it forgets none: a route is cached until a restart. */
  private final Set<String> cachedRouteIds = ConcurrentHashMap.newKeySet();

  public CachedBodyGuard(LiveRoutes routes) {
    this.routes = routes;
  }

  @Override
  public void onApplicationEvent(EnableBodyCachingEvent event) {
    cachedRouteIds.add(event.getRouteId());
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    Route route = exchange.getAttribute(GATEWAY_ROUTE_ATTR);
    if (route == null || !cachedRouteIds.contains(route.getId()) || isCached(exchange)) {
      return chain.filter(exchange);
    }
    return routes
        .limited(route.getId())
        .filter(limited -> !limited.sender().dryRun())
        .map(limited -> readAhead(exchange, chain, limited))
        .orElseGet(() -> chain.filter(exchange));
  }

  private static boolean isCached(ServerWebExchange exchange) {
    return exchange.getAttribute(CACHED_REQUEST_BODY_ATTR) != null
        || exchange.getAttribute(CACHED_SERVER_HTTP_REQUEST_DECORATOR_ATTR) != null;
  }

  private static Mono<Void> readAhead(
      ServerWebExchange exchange, GatewayFilterChain chain, LimitedRoute route) {
    ChannelLimiter limiter = route.limiter();
    return route
        .context
        .bodies()
        .readAhead(exchange, limiter.bodyShare(route.sender()))
        .onErrorResume(
            RefusedException.class,
            e -> {
              Passages passages = Passages.of(exchange);
              return passages
                  .enter(exchange, route, limiter)
                  .refuseUnread(e.refusal())
                  .then(passages.writeRefusal(exchange.getResponse()))
                  .then(Mono.empty());
            })
        .flatMap(body -> goOn(exchange, chain, body).doFinally(_ -> body.release()));
  }

  /** The server's own buffers wrap the chunks, so that the gateway joins them with no copy. */
  private static Mono<Void> goOn(ServerWebExchange exchange, GatewayFilterChain chain, Body body) {
    ServerHttpRequest read =
        body.replay(exchange.getRequest(), exchange.getResponse().bufferFactory());
    return chain.filter(exchange.mutate().request(read).build());
  }

  @Override
  public int getOrder() {
    return ORDER;
  }
}
