package dev.windowlimit.internal.filter;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.OrderUtils;

/** The routes that the gateway has taken last. Requests from before that may still be waiting. */
public final class LiveRoutes {

  private final Supplier<List<GlobalFilter>> globalFilters;
  private volatile List<Route> routes = List.of();
  private volatile Map<String, LimitedRoute> limitedById = Map.of();

  /** The global filters are asked for late, since some of them are made from the routes. */
  public LiveRoutes(Supplier<List<GlobalFilter>> globalFilters) {
    this.globalFilters = globalFilters;
  }

  /** Call this before the channels that belong to these routes come into force. */
  public void replace(List<Route> taken) {
    int lastUnknownGlobal =
        globalFilters.get().stream()
            .filter(global -> !isKnown(global))
            .mapToInt(LiveRoutes::orderOf)
            .filter(order -> order <= AttemptGate.ORDER)
            .max()
            .orElse(Ordered.HIGHEST_PRECEDENCE);
    Map<String, LimitedRoute> limited = new HashMap<>();
    for (Route route : taken) {
      boolean allKnown = true;
      List<GatewayFilter> inOrder = new ArrayList<>(route.getFilters());
      inOrder.sort(Comparator.comparingInt(StockFilter::orderOf));
      for (int i = inOrder.size() - 1; i >= 0; i--) {
        GatewayFilter filter = StockFilter.unwrap(inOrder.get(i));
        if (filter instanceof WindowLimitFilter ours) {
          limited.put(route.getId(), ours.route());
          // Of two filters with the same order, the global one runs first.
          ours.route().onlyStockFiltersFollow =
              allKnown && lastUnknownGlobal <= StockFilter.orderOf(inOrder.get(i));
        }
        allKnown &= isKnown(filter);
      }
    }
    routes = List.copyOf(taken);
    limitedById = limited;
  }

  /** Whether a route's filter or a global one ships with the gateway or with the limiter. */
  private static boolean isKnown(Object filter) {
    return filter.getClass().getName().startsWith(StockFilter.PACKAGE)
        || filter instanceof RetryCheckpoint
        || filter instanceof AttemptGate
        || filter instanceof AnswerWriter;
  }

  private static int orderOf(GlobalFilter filter) {
    return filter instanceof Ordered ordered
        ? ordered.getOrder()
        : OrderUtils.getOrder(filter.getClass(), Ordered.LOWEST_PRECEDENCE);
  }

  /** All of them, limited or not. */
  public List<Route> all() {
    return routes;
  }

  public Optional<LimitedRoute> limited(String routeId) {
    return Optional.ofNullable(limitedById.get(routeId));
  }
}
