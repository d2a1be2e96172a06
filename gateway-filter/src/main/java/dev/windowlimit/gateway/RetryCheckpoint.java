package dev.windowlimit.gateway;

import java.util.ArrayList;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Stands right after a {@code Retry} that follows the route's filter, and gets each further attempt
 * its permit. {@link AttemptGate} would be too late for a function, or a filter that sends by
 * itself.
 */
public final class RetryCheckpoint implements GatewayFilter {

  private final WindowLimitFilter limiting;

  private RetryCheckpoint(WindowLimitFilter limiting) {
    this.limiting = limiting;
  }

  /** The route with the checkpoints that it needs, which for most is none. */
  public static Route addTo(Route route) {
    List<GatewayFilter> inOrder = RouteFilter.inOrder(route);
    List<GatewayFilter> filters = new ArrayList<>();
    WindowLimitFilter limiting = null;
    for (GatewayFilter filter : inOrder) {
      filters.add(filter);
      if (StockFilter.unwrap(filter) instanceof RouteFilter ours) {
        limiting = ours.limiting();
      } else if (limiting != null && StockFilter.RETRY.is(filter)) {
        filters.add(
            new OrderedGatewayFilter(new RetryCheckpoint(limiting), RouteFilter.orderOf(filter)));
      }
    }
    return filters.size() == inOrder.size()
        ? route
        : Route.async()
            .id(route.getId())
            .uri(route.getUri())
            .order(route.getOrder())
            .metadata(route.getMetadata())
            .asyncPredicate(route.getPredicate())
            .replaceFilters(filters)
            .build();
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    return Passage.retry(exchange, limiting, chain);
  }

  @Override
  public String toString() {
    return "[WindowLimit for each attempt]";
  }
}
