package dev.windowlimit.internal.lifecycle;

import dev.windowlimit.gateway.RetryCheckpoint;
import java.util.List;
import java.util.Map;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationEventPublisher;
import reactor.core.publisher.Flux;

/** Joins the application's routes as the gateway would, and makes limited ones safe. */
public final class RouteSources implements RouteLocator {

  private final List<RouteLocator> sources;
  private final ApplicationEventPublisher events;

  public RouteSources(List<RouteLocator> sources, ApplicationEventPublisher events) {
    this.sources = sources;
    this.events = events;
  }

  @Override
  public Flux<Route> getRoutes() {
    return Flux.fromIterable(sources)
        .flatMapSequential(RouteLocator::getRoutes)
        .map(RetryCheckpoint::addTo);
  }

  /** One source after another, so that a mistake which the guard has reported ends it. */
  @Override
  public Flux<Route> getRoutesByMetadata(Map<String, Object> metadata) {
    return Flux.fromIterable(sources)
        .concatMap(source -> source.getRoutesByMetadata(metadata))
        .map(RetryCheckpoint::addTo)
        .onErrorResume(failure -> callOff(events, failure));
  }

  /**
   * Ends the refresh of a group of routes with no change. The gateway takes an error for an empty
   * group and drops its routes, so it gets no answer at all, and the failure is published from
   * here.
   */
  static Flux<Route> callOff(ApplicationEventPublisher events, Throwable failure) {
    events.publishEvent(new RefreshRoutesResultEvent(events, failure));
    return Flux.never();
  }
}
