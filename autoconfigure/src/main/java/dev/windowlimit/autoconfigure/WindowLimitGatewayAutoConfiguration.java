package dev.windowlimit.autoconfigure;

import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.internal.body.BodyReader;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.filter.AnswerWriter;
import dev.windowlimit.internal.filter.AttemptGate;
import dev.windowlimit.internal.filter.CachedBodyGuard;
import dev.windowlimit.internal.filter.LimitedRoute;
import dev.windowlimit.internal.filter.LiveRoutes;
import dev.windowlimit.internal.filter.SendObserver;
import dev.windowlimit.internal.lifecycle.ConfigurationGuard;
import dev.windowlimit.internal.lifecycle.LifecycleStep;
import dev.windowlimit.internal.properties.GlobalSettings;
import dev.windowlimit.internal.properties.NamedChannels;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import reactor.core.publisher.Mono;

/**
 * Adds the {@code WindowLimit} filter to a WebFlux gateway. It adds no {@code KeyResolver} or
 * {@code RateLimiter}: the gateway's own limiter would pick them up.
 */
@AutoConfiguration(after = WindowLimitAutoConfiguration.class)
@ConditionalOnClass(GatewayProperties.class)
@ConditionalOnBean({GatewayProperties.class, WindowLimitAutoConfiguration.class})
public final class WindowLimitGatewayAutoConfiguration {

  @Bean
  @ConditionalOnMissingBean(ChannelRegistry.class)
  WindowLimitGatewayFilterFactory windowLimitGatewayFilterFactory() {
    return WindowLimitGatewayFilterFactory.unlimited();
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnBean({GatewayProperties.class, ChannelRegistry.class})
  @Import({
    CachedBodyGuard.class,
    AttemptGate.class,
    AnswerWriter.class,
    SendObserver.class,
    ConfigurationGuard.class
  })
  static final class Limiting {

    @Bean
    WindowLimitGatewayFilterFactory windowLimitGatewayFilterFactory(
        ChannelRegistry registry, LiveRoutes routes, NamedChannels channels, BeanFactory beans) {
      GlobalSettings settings = channels.running();
      BodyReader bodies = new BodyReader(settings.maxBodySize(), settings.bodyTimeout());
      return new WindowLimitGatewayFilterFactory(
          new LimitedRoute.Context(
              registry,
              routes::limited,
              bodies,
              name -> beans.getBean(name, KeyResolver.class),
              settings.maxBodySize()),
          channels::lastValid);
    }

    @Bean
    LiveRoutes windowLimitLiveRoutes(ObjectProvider<GlobalFilter> globalFilters) {
      return new LiveRoutes(() -> globalFilters.stream().toList());
    }

    @Bean
    LifecycleStep windowLimitCheck(ConfigurationGuard guard) {
      return new LifecycleStep(LifecycleStep.BEFORE_SERVER, guard::start, Mono::empty);
    }

    @Bean
    LifecycleStep windowLimitDrain(ChannelRegistry registry) {
      return new LifecycleStep(LifecycleStep.BEFORE_GRACEFUL_SHUTDOWN, () -> {}, registry::drain);
    }
  }
}
