package dev.windowlimit.internal.metrics;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import dev.windowlimit.gateway.WindowLimitFilter;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationListener;

/** Tells the meters which routes the gateway has. */
public record RouteMeters(Meters meters) implements ApplicationListener<RefreshRoutesResultEvent> {

  @Override
  public void onApplicationEvent(RefreshRoutesResultEvent event) {
    if (event.isSuccess() && event.getSource() instanceof RouteLocator locator) {
      locator
          .getRoutes()
          .flatMapIterable(WindowLimitFilter::on)
          .collect(
              groupingBy(
                  (WindowLimitFilter filter) -> filter.channel().id(),
                  mapping(WindowLimitFilter::sender, toSet())))
          .subscribe(meters::follow);
    }
  }
}
