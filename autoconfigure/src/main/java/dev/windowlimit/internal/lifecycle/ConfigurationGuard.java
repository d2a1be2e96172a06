package dev.windowlimit.internal.lifecycle;

import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.internal.config.InvalidConfigurationException;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.filter.LiveRoutes;
import dev.windowlimit.internal.filter.RouteCheck;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.properties.NamedChannels;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.route.CachingRouteLocator;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteDefinitionLocator;
import org.springframework.cloud.gateway.route.RouteDefinitionRouteLocator;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.RouteRefreshListener;
import org.springframework.cloud.gateway.support.ConfigurationService;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.EventListener;
import org.springframework.core.Ordered;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Lets channels and routes change together, or not at all.
 *
 * <p>The gateway keeps all its old routes when any {@link RouteLocator} fails during a refresh. So
 * this is a locator with no routes of its own, which fails when the configuration has a mistake.
 * That also holds under {@code fail-on-route-definition-error=false}, where the gateway would drop
 * the one route and let its traffic fall through to another, perhaps unlimited. The channels that
 * passed come into force once the gateway says that it has taken the new routes.
 */
public final class ConfigurationGuard
    implements RefreshGuard, RouteLocator, Ordered, ApplicationListener<RefreshRoutesResultEvent> {

  private static final Log log = LogFactory.getLog(ConfigurationGuard.class);

  private final NamedChannels named;
  private final ChannelRegistry registry;
  private final LiveRoutes live;

  /** Asked late, since the gateway's route beans are made from all locators, this one too. */
  private final ApplicationContext beans;

  private Set<Channel> passed;
  private Set<Channel> inForce;
  private long failedRefreshes;

  ConfigurationGuard(
      NamedChannels named, ChannelRegistry registry, LiveRoutes live, ApplicationContext beans) {
    this.live = live;
    this.named = named;
    this.registry = registry;
    this.beans = beans;
    inForce = Set.copyOf(named.lastValid().values());
    passed = inForce;
  }

  /** Throws the configuration's first mistake, or puts the routes' channels into force. */
  public void start() {
    checkNow().ifPresent(this::pass);
    if (beans.getBeanNamesForType(RouteRefreshListener.class).length == 0) {
      // No first refresh will say which routes the gateway has.
      follow(beans.getBean(RouteLocator.class));
    }
    enforce();
  }

  /** The gateway refreshes its routes after this. */
  @EventListener(EnvironmentChangeEvent.class)
  void reload() {
    named.reload();
  }

  @Override
  public void verify() {
    checkNow();
  }

  /** Empty if the routes cannot be had. */
  private Optional<Set<Channel>> checkNow() {
    // A source of routes that is down is the gateway's to report, when it asks for them itself.
    return check(Map.of())
        .onErrorComplete(error -> !(error instanceof InvalidConfigurationException))
        .blockOptional();
  }

  /**
   * All channels that the gateway needs once a group of routes is as the configuration has it now,
   * or the first mistake. With no metadata, all routes are in the group.
   */
  private Mono<Set<Channel>> check(Map<String, Object> group) {
    return Mono.defer(() -> {
      RouteCheck check =
          new RouteCheck(
              beans.getBean(WindowLimitGatewayFilterFactory.class),
              beans.getBean(ConfigurationService.class),
              name -> beans.getBean(name, KeyResolver.class),
              named.latest());
      live.all().stream()
          .filter(route -> !RouteLocator.matchMetadata(route.getMetadata(), group))
          .forEach(check::add);
      GatewayProperties gateway = beans.getBean(GatewayProperties.class);
      return beans
          .getBean(RouteDefinitionLocator.class)
          .getRouteDefinitions()
          .filter(route -> RouteLocator.matchMetadata(route.getMetadata(), group))
          .doOnNext(route -> check.add(route, gateway.getDefaultFilters()))
          .thenMany(routesBuiltInJava(group).doOnNext(check::add))
          .then(
              gateway.isFailOnRouteDefinitionError()
                  ? Mono.empty()
                  : built(group).doOnNext(check::requireBuilt))
          .then(Mono.fromSupplier(() -> Set.copyOf(check.channels())));
    });
  }

  @Override
  public Flux<Route> getRoutes() {
    return check(Map.of()).doOnNext(this::pass).thenMany(Flux.empty());
  }

  /** Calls the refresh off by itself, for an application that joins its routes in its own way. */
  @Override
  public Flux<Route> getRoutesByMetadata(Map<String, Object> metadata) {
    return check(metadata)
        .doOnNext(this::pass)
        .thenMany(Flux.<Route>empty())
        .onErrorResume(mistake -> RouteSources.callOff(beans, mistake));
  }

  @Override
  public synchronized void onApplicationEvent(RefreshRoutesResultEvent event) {
    Throwable failure = event.getThrowable();
    if (failure != null) {
      passed = inForce;
      failedRefreshes++;
      log.error(REFUSED + ". " + failure.getMessage());
      return;
    }
    if (event.getSource() instanceof RouteLocator cache) {
      // The gateway has just filled its cache, so this ends at once.
      follow(cache);
    }
    if (enforce()) {
      log.info(TAKEN);
    }
  }

  private void follow(RouteLocator cache) {
    cache.getRoutes().collectList().subscribe(live::replace);
  }

  /** First, or a mistake in a new channel would be reported as its route's unknown channel. */
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public synchronized long failedRefreshes() {
    return failedRefreshes;
  }

  private synchronized void pass(Set<Channel> channels) {
    passed = channels;
  }

  private synchronized boolean enforce() {
    if (passed.equals(inForce)) {
      return false;
    }
    registry.configure(passed);
    inForce = passed;
    return true;
  }

  /** The ids of the definitions that the gateway does not skip for a mistake of their own. */
  private Mono<Set<String>> built(Map<String, Object> group) {
    return Flux.fromIterable(beans.getBeanProvider(RouteLocator.class))
        .ofType(RouteDefinitionRouteLocator.class)
        .concatMap(locator -> locator.getRoutesByMetadata(group))
        .collect(Collectors.mapping(Route::getId, Collectors.toSet()));
  }

  private Flux<Route> routesBuiltInJava(Map<String, Object> group) {
    return Flux.fromIterable(beans.getBeanProvider(RouteLocator.class))
        .filter(locator ->
            !(locator instanceof ConfigurationGuard
                || locator instanceof CachingRouteLocator
                || locator instanceof RouteDefinitionRouteLocator))
        .concatMap(RouteLocator::getRoutes)
        .filter(route -> RouteLocator.matchMetadata(route.getMetadata(), group));
  }
}
