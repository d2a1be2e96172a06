package dev.windowlimit.gateway;

import dev.windowlimit.internal.model.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A filter that remembers its arguments. A route of the Java DSL is built only once, and {@link
 * RouteCheck} has to hold it against the channels of every later refresh.
 */
record RouteFilter(RoutePolicy policy, WindowLimitFilter limiting) implements GatewayFilter {

  RouteFilter(RoutePolicy policy, Map<String, Channel> named, WindowLimitFilter.Context context) {
    this(
        policy,
        new WindowLimitFilter(
            policy.channelAmong(named, context.keyResolvers()),
            policy.sender(),
            policy.counting(),
            context));
  }

  /** Those among a route's filters. */
  static List<RouteFilter> on(Route route) {
    List<RouteFilter> found = new ArrayList<>();
    for (GatewayFilter each : route.getFilters()) {
      if (StockFilter.unwrap(each) instanceof RouteFilter ours) {
        found.add(ours);
      }
    }
    return found;
  }

  /** Where the gateway puts one of a route's filters in its chain. */
  static int orderOf(GatewayFilter filter) {
    return filter instanceof Ordered ordered ? ordered.getOrder() : Ordered.LOWEST_PRECEDENCE;
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    return limiting.filter(exchange, chain);
  }

  @Override
  public String toString() {
    return limiting.toString();
  }
}
