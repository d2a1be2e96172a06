package dev.windowlimit.internal.filter;

import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Wraps the gateway's {@code Retry}, and gets each further attempt its permits. {@link AttemptGate}
 * would be too late for a function, or a filter that sends by itself.
 */
public final class RetryCheckpoint implements GatewayFilter {

  private final GatewayFilter retry;

  private RetryCheckpoint(GatewayFilter retry) {
    this.retry = retry;
  }

  /** Also for a route with no limit, since a limited one may forward to it. */
  public static Route addTo(Route route) {
    if (route.getFilters().stream().noneMatch(StockFilter.RETRY::is)) {
      return route;
    }
    return Route.async()
        .id(route.getId())
        .uri(route.getUri())
        .order(route.getOrder())
        .metadata(route.getMetadata())
        .asyncPredicate(route.getPredicate())
        .replaceFilters(route.getFilters().stream().map(RetryCheckpoint::around).toList())
        .build();
  }

  private static GatewayFilter around(GatewayFilter filter) {
    return StockFilter.RETRY.is(filter)
        ? new OrderedGatewayFilter(
            new RetryCheckpoint(StockFilter.unwrap(filter)), StockFilter.orderOf(filter))
        : filter;
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    return retry.filter(exchange, Passages.of(exchange).repeatable(chain));
  }

  @Override
  public String toString() {
    return retry.toString();
  }
}
