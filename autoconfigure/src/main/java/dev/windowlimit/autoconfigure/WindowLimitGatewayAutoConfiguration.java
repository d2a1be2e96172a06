package dev.windowlimit.autoconfigure;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.gateway.AnswerWriter;
import dev.windowlimit.gateway.AttemptGate;
import dev.windowlimit.gateway.LiveRoutes;
import dev.windowlimit.gateway.SendObserver;
import dev.windowlimit.gateway.WindowLimitFilter;
import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.lifecycle.ConfigurationGuard;
import dev.windowlimit.internal.lifecycle.LifecycleStep;
import dev.windowlimit.internal.properties.GlobalSettings;
import dev.windowlimit.internal.properties.NamedChannels;
import dev.windowlimit.request.BodyReader;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/**
 * Adds the {@code WindowLimit} filter to a WebFlux gateway. It adds no {@code KeyResolver} or
 * {@code RateLimiter}: the gateway's own limiter would pick them up.
 */
@AutoConfiguration(after = WindowLimitAutoConfiguration.class)
@ConditionalOnClass(GatewayProperties.class)
@ConditionalOnBean({GatewayProperties.class, WindowLimiter.class})
public final class WindowLimitGatewayAutoConfiguration {

  WindowLimitGatewayAutoConfiguration() {}

  @Bean
  @ConditionalOnMissingBean(ChannelRegistry.class)
  WindowLimitGatewayFilterFactory windowLimitGatewayFilterFactory() {
    return WindowLimitGatewayFilterFactory.unlimited();
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnBean({GatewayProperties.class, ChannelRegistry.class})
  static final class Limiting {

    @Bean
    WindowLimitGatewayFilterFactory windowLimitGatewayFilterFactory(
        ChannelRegistry registry, LiveRoutes routes, NamedChannels channels, BeanFactory beans) {
      GlobalSettings settings = channels.running();
      BodyReader bodies =
          new BodyReader(settings.maxBodySize(), settings.maxQueuedBytes(), settings.bodyTimeout());
      return new WindowLimitGatewayFilterFactory(
          new WindowLimitFilter.Context(
              registry,
              routes,
              bodies,
              name -> beans.getBean(name, KeyResolver.class),
              settings.maxBodySize()),
          channels::lastValid);
    }

    @Bean
    AttemptGate windowLimitAttemptGate() {
      return new AttemptGate();
    }

    @Bean
    AnswerWriter windowLimitAnswerWriter() {
      return new AnswerWriter();
    }

    @Bean
    static SendObserver windowLimitSendObserver() {
      return new SendObserver();
    }

    @Bean
    LiveRoutes windowLimitLiveRoutes(ObjectProvider<GlobalFilter> globalFilters) {
      return new LiveRoutes(() -> globalFilters.stream().toList());
    }

    @Bean
    ConfigurationGuard windowLimitGuard(
        NamedChannels channels,
        ChannelRegistry registry,
        LiveRoutes routes,
        ApplicationContext beans) {
      return new ConfigurationGuard(channels, registry, routes, beans);
    }

    @Bean
    LifecycleStep windowLimitCheck(ConfigurationGuard guard) {
      return LifecycleStep.beforeServer(guard::start);
    }

    @Bean
    LifecycleStep windowLimitDrain(ChannelRegistry registry) {
      return LifecycleStep.beforeGracefulShutdown(registry::drain);
    }
  }
}
