package dev.windowlimit.internal.filter;

import dev.windowlimit.internal.config.InvalidConfigurationException;
import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.internal.route.RouteArguments;
import dev.windowlimit.internal.route.RoutePolicy;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.handler.predicate.PredicateDefinition;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteDefinition;
import org.springframework.cloud.gateway.support.ConfigurationService;

/**
 * One pass over all routes, for the mistakes that a filter alone cannot see. It throws at the
 * first, and otherwise ends with every channel that the gateway needs.
 */
public final class RouteCheck {

  /** Only a route whose predicates are all the gateway's own has variables that can be known. */
  private static final Pattern STOCK_PREDICATE =
      Pattern.compile(
          "After|Before|Between|Cookie|Header|Host|Method|Path|Query|Weight|(XForwarded)?RemoteAddr");

  private final GatewayFilterFactory<? extends Map<String, Object>> factory;
  private final ConfigurationService binder;
  private final Function<String, KeyResolver> keyResolvers;
  private final Map<String, Channel> named;
  private final Map<String, Channel> ofRoutes = new LinkedHashMap<>();

  private final Set<String> limitedDefinitions = new LinkedHashSet<>();

  public RouteCheck(
      GatewayFilterFactory<? extends Map<String, Object>> factory,
      ConfigurationService binder,
      Function<String, KeyResolver> keyResolvers,
      Map<String, Channel> named) {
    this.factory = factory;
    this.binder = binder;
    this.keyResolvers = keyResolvers;
    this.named = named;
  }

  /** Checks a route from properties or a repository. */
  public void add(RouteDefinition route, List<FilterDefinition> defaultFilters) {
    List<FilterDefinition> filters =
        Stream.concat(defaultFilters.stream(), orNone(route.getFilters()).stream()).toList();
    List<RoutePolicy> policies =
        filters.stream()
            .filter(filter -> factory.name().equals(filter.getName()))
            .map(filter -> read(route, filter))
            .toList();
    String routeId = String.valueOf(route.getId());
    String grpc = StockFilter.JSON_TO_GRPC.nameInYaml();
    if (!policies.isEmpty() && filters.stream().anyMatch(filter -> grpc.equals(filter.getName()))) {
      throw sendsFirst(routeId);
    }
    add(routeId, policies, variable -> mayCapture(route, variable));
    if (!policies.isEmpty()) {
      limitedDefinitions.add(routeId);
    }
  }

  /** Checks that the gateway could build every limited route among the definitions added. */
  public void requireBuilt(Set<String> routeIds) {
    for (String routeId : limitedDefinitions) {
      if (!routeIds.contains(routeId)) {
        throw Section.ofRoute(routeId)
            .mistake(
                "WindowLimit",
                "is on a route that the gateway cannot build, whose requests another route might take",
                "Mend its other filters and its predicates. The gateway's warning says which.");
      }
    }
  }

  /** Checks a route that has been built, in Java or at an earlier refresh. */
  public void add(Route route) {
    List<RoutePolicy> policies =
        WindowLimitFilter.on(route).stream().map(each -> each.policy).toList();
    for (GatewayFilter filter : route.getFilters()) {
      if (!policies.isEmpty() && StockFilter.JSON_TO_GRPC.is(filter)) {
        throw sendsFirst(route.getId());
      }
      if (StockFilter.unwrap(filter) instanceof WindowLimitFilter
          && StockFilter.orderOf(filter) >= AttemptGate.ORDER) {
        throw Section.ofRoute(route.getId())
            .mistake(
                "WindowLimit",
                "has no order, or one so late that the gateway would send before it",
                "Add it with the factory's addTo method, or wrap it in an OrderedGatewayFilter.");
      }
    }
    add(route.getId(), policies, variable -> true);
  }

  private static InvalidConfigurationException sendsFirst(String routeId) {
    return Section.ofRoute(routeId)
        .mistake(
            "WindowLimit",
            "cannot limit JsonToGrpc, which sends before all other filters of its route",
            "Move JsonToGrpc to a second route that callers cannot reach, and give this one a"
                + " forward: uri that leads there.");
  }

  private void add(String routeId, List<RoutePolicy> policies, Predicate<String> isVariable) {
    if (policies.isEmpty()) {
      return;
    }
    Section section = Section.ofRoute(routeId);
    if (policies.size() > 1) {
      throw section.mistake(
          "WindowLimit",
          "is on the route " + policies.size() + " times, counting default-filters",
          "Keep one. For several limits, list them in a channel under window-limit.channels.");
    }
    RoutePolicy policy = policies.get(0);
    if (!policy.routeId().equals(routeId)) {
      throw section.mistake(
          "WindowLimit",
          "was made for the route id '" + policy.routeId() + "'",
          "Make a filter for each route, with the factory's addTo method.");
    }
    Channel channel = policy.channelAmong(named, keyResolvers);
    if (channel.ofRoute() && ofRoutes.put(routeId, channel) != null) {
      throw section.mistake(
          "limit",
          "is '" + policy.limit() + "', and another route with a limit has the same id",
          "Give each route its own id. To share a limit, use a channel.");
    }
    policy
        .keysBySelector(channel)
        .forEach((selector, key) -> {
          if (selector instanceof Selector.Path path && !isVariable.test(path.name())) {
            throw section.wrong(
                key,
                selector,
                "Capture it in the route's predicate, as in Path=/send/{" + path.name() + "}.");
          }
        });
  }

  /** The named channels, and those of the routes added so far. */
  public Collection<Channel> channels() {
    return Stream.concat(named.values().stream(), ofRoutes.values().stream()).toList();
  }

  private RoutePolicy read(RouteDefinition route, FilterDefinition filter) {
    var config = binder.with(factory).name(factory.name()).properties(filter.getArgs()).bind();
    return RouteArguments.read(route.getId(), config);
  }

  /** The gateway accepts a definition whose lists are null, as JSON from a repository has them. */
  private static <T> List<T> orNone(@Nullable List<T> list) {
    return list == null ? List.of() : list;
  }

  private static boolean mayCapture(RouteDefinition route, String variable) {
    Pattern capture = Pattern.compile("\\{\\*?" + Pattern.quote(variable) + "[:}]");
    for (PredicateDefinition predicate : orNone(route.getPredicates())) {
      if (!STOCK_PREDICATE.matcher(String.valueOf(predicate.getName())).matches()
          || predicate.getArgs().values().stream()
              .filter(Objects::nonNull)
              .anyMatch(capture.asPredicate())) {
        return true;
      }
    }
    return false;
  }
}
