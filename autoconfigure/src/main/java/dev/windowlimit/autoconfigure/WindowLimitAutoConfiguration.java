package dev.windowlimit.autoconfigure;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.internal.body.BodyReader;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.engine.LimiterListener;
import dev.windowlimit.internal.filter.AnswerWriter;
import dev.windowlimit.internal.filter.AttemptGate;
import dev.windowlimit.internal.filter.LimitedRoute;
import dev.windowlimit.internal.filter.LiveRoutes;
import dev.windowlimit.internal.filter.SendObserver;
import dev.windowlimit.internal.redis.RedisLink;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.route.RouteDefinitionLocator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/**
 * Adds the {@code WindowLimit} filter and the {@link WindowLimiter} bean to a WebFlux gateway.
 *
 * <p>It adds no {@code KeyResolver} or {@code RateLimiter}: the gateway's own limiter would pick
 * them up.
 */
@AutoConfiguration(afterName = "org.springframework.cloud.gateway.config.GatewayAutoConfiguration")
@ConditionalOnClass(RouteDefinitionLocator.class)
@ConditionalOnBean(RouteDefinitionLocator.class)
public final class WindowLimitAutoConfiguration {

  WindowLimitAutoConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @Conditional(Switch.On.class)
  static final class Limiting {

    @Bean
    NamedChannels windowLimitChannels(Environment environment) {
      return new NamedChannels(environment);
    }

    @Bean(initMethod = "start")
    RedisLink windowLimitRedisLink(NamedChannels channels, ConfigurableApplicationContext context) {
      return new RedisLink(ApplicationRedis.find(context), channels.running().redisTimeout());
    }

    @Bean
    ChannelRegistry windowLimitGates(
        RedisLink link, NamedChannels channels, ObjectProvider<LimiterListener> listener) {
      GlobalSettings settings = channels.running();
      ChannelRegistry registry =
          new ChannelRegistry(
              link,
              settings.keyPrefix(),
              settings.keySecret(),
              settings.maxRecipients(),
              listener.orderedStream().toList());
      registry.configure(channels.lastValid().values());
      return registry;
    }

    @Bean
    WindowLimiter windowLimiter(ChannelRegistry registry) {
      return new WindowLimiter(registry);
    }

    @Bean
    WindowLimitGatewayFilterFactory windowLimitGatewayFilterFactory(
        ChannelRegistry registry, LiveRoutes routes, NamedChannels channels, BeanFactory beans) {
      GlobalSettings settings = channels.running();
      BodyReader bodies =
          new BodyReader(settings.maxBodySize(), settings.maxQueuedBytes(), settings.bodyTimeout());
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
    LifecycleStep windowLimitCheck(ConfigurationGuard guard, RedisLink link) {
      return LifecycleStep.beforeServer(
          () -> {
            guard.start();
            link.awaitFirstAttempt();
          });
    }

    @Bean
    LifecycleStep windowLimitDrain(ChannelRegistry registry) {
      return LifecycleStep.beforeGracefulShutdown(registry::reopen, registry::drain);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional(Switch.Off.class)
  static final class Unlimited {

    @Bean
    WindowLimitGatewayFilterFactory windowLimitGatewayFilterFactory() {
      LogFactory.getLog(WindowLimitAutoConfiguration.class)
          .warn("window-limit.enabled is false: nothing is limited");
      return WindowLimitGatewayFilterFactory.unlimited();
    }

    @Bean
    WindowLimiter windowLimiter() {
      return new WindowLimiter(null);
    }
  }
}
