package dev.windowlimit.gateway;

import dev.windowlimit.request.Counting;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
  private volatile Map<String, WindowLimitFilter> filtersByRouteId = Map.of();
  private volatile Set<WindowLimitFilter> followedByStock = Set.of();

  /** The global filters are asked for late, since some of them are made from the routes. */
  public LiveRoutes(Supplier<List<GlobalFilter>> globalFilters) {
    this.globalFilters = globalFilters;
  }

  /** Call this before the channels that belong to these routes come into force. */
  public void replace(List<Route> taken) {
    int lastUnknownGlobal =
        globalFilters.get().stream()
            .filter(global -> !StockFilter.isKnown(global))
            .mapToInt(LiveRoutes::orderOf)
            .filter(order -> order <= AttemptGate.ORDER)
            .max()
            .orElse(Ordered.HIGHEST_PRECEDENCE);
    Map<String, WindowLimitFilter> filters = new HashMap<>();
    Set<WindowLimitFilter> known = new HashSet<>();
    for (Route route : taken) {
      boolean allKnown = true;
      List<GatewayFilter> inOrder =
          route.getFilters().stream()
              .sorted(Comparator.comparingInt(RouteFilter::orderOf))
              .toList();
      for (int i = inOrder.size() - 1; i >= 0; i--) {
        GatewayFilter filter = StockFilter.unwrap(inOrder.get(i));
        if (filter instanceof RouteFilter ours) {
          filters.put(route.getId(), ours.limiting());
          // Of two filters with the same order, the global one runs first.
          if (allKnown && lastUnknownGlobal <= RouteFilter.orderOf(inOrder.get(i))) {
            known.add(ours.limiting());
          }
        }
        allKnown &= StockFilter.isKnown(filter);
      }
    }
    routes = List.copyOf(taken);
    filtersByRouteId = filters;
    followedByStock = known;
  }

  private static int orderOf(GlobalFilter filter) {
    return filter instanceof Ordered ordered
        ? ordered.getOrder()
        : OrderUtils.getOrder(filter.getClass(), Ordered.LOWEST_PRECEDENCE);
  }

  /** Whether no filter of the application's own stands between this one and routing. */
  boolean onlyStockFiltersFollow(WindowLimitFilter filter) {
    return followedByStock.contains(filter);
  }

  /** All of them, limited or not. */
  public List<Route> all() {
    return routes;
  }

  /** How the filter's route counts now, if it is still there and uses the same channel. */
  Counting countingOf(WindowLimitFilter filter) {
    WindowLimitFilter live = filtersByRouteId.getOrDefault(filter.sender().name(), filter);
    return (live.channel().id().equals(filter.channel().id()) ? live : filter).counting();
  }
}
