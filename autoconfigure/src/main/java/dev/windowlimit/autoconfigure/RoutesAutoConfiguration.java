package dev.windowlimit.autoconfigure;

import dev.windowlimit.internal.lifecycle.RouteSources;
import dev.windowlimit.internal.properties.WhenEnabled;
import java.util.List;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cloud.gateway.route.CachingRouteLocator;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Primary;

/**
 * Has the gateway read its routes through {@link RouteSources}, by the bean that it lets one
 * replace.
 */
@AutoConfiguration(beforeName = "org.springframework.cloud.gateway.config.GatewayAutoConfiguration")
@ConditionalOnClass(RouteLocator.class)
@ConditionalOnProperty(name = "spring.cloud.gateway.server.webflux.enabled", matchIfMissing = true)
@Conditional(WhenEnabled.class)
public final class RoutesAutoConfiguration {

  RoutesAutoConfiguration() {}

  @Bean
  @Primary
  @ConditionalOnMissingBean(name = "cachedCompositeRouteLocator")
  RouteLocator cachedCompositeRouteLocator(
      List<RouteLocator> sources, ApplicationEventPublisher events) {
    return new CachingRouteLocator(new RouteSources(sources, events));
  }
}
