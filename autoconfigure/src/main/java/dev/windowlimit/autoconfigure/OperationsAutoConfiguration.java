package dev.windowlimit.autoconfigure;

import dev.windowlimit.internal.actuate.WindowLimitEndpoint;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.metrics.Meters;
import dev.windowlimit.internal.metrics.RouteMeters;
import dev.windowlimit.internal.metrics.WaitObserver;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.config.MeterFilter;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/**
 * Adds meters, traces and the actuator endpoint, each where the application has what it needs.
 *
 * <p>The listeners look their registries up once all beans exist. Injecting them would make a cycle
 * in an application whose registry depends on a bean that uses the limiter.
 */
@AutoConfiguration(after = WindowLimitAutoConfiguration.class)
@ConditionalOnBean(ChannelRegistry.class)
public final class OperationsAutoConfiguration {

  OperationsAutoConfiguration() {}

  /** Spring's context module always brings the observation API. */
  @Bean
  WaitObserver windowLimitWaitObserver(BeanFactory beans) {
    return new WaitObserver(beans);
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterRegistry.class)
  @ConditionalOnBean(ChannelRegistry.class)
  static final class Metering {

    @Bean
    Meters windowLimitMeters(BeanFactory beans) {
      return new Meters(beans);
    }

    @Bean
    @ConditionalOnClass(name = "org.springframework.cloud.gateway.route.RouteLocator")
    ApplicationListener<?> windowLimitRouteMeters(Meters meters) {
      return new RouteMeters(meters);
    }

    /** Boot makes two timers of every observation. These would come and go with tracing. */
    @Bean
    static MeterFilter windowLimitNoMetersFromTraces() {
      return MeterFilter.denyNameStartsWith(WaitObserver.NAME);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  @ConditionalOnBean(ChannelRegistry.class)
  static final class Steering {

    @Bean
    @ConditionalOnAvailableEndpoint
    WindowLimitEndpoint windowLimitEndpoint(ChannelRegistry registry) {
      return new WindowLimitEndpoint(registry);
    }
  }
}
