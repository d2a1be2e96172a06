package dev.windowlimit.autoconfigure;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.engine.CountingPool;
import dev.windowlimit.internal.engine.LimiterListener;
import dev.windowlimit.internal.lifecycle.ChannelRefresh;
import dev.windowlimit.internal.lifecycle.LifecycleStep;
import dev.windowlimit.internal.properties.ApplicationRedis;
import dev.windowlimit.internal.properties.GlobalSettings;
import dev.windowlimit.internal.properties.NamedChannels;
import dev.windowlimit.internal.properties.WhenEnabled;
import dev.windowlimit.internal.redis.RedisLink;
import java.util.List;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import reactor.core.scheduler.Schedulers;

/** Adds the {@link WindowLimiter} bean, and the channels behind it, to any application. */
@AutoConfiguration(afterName = "org.springframework.cloud.gateway.config.GatewayAutoConfiguration")
public final class WindowLimitAutoConfiguration {

  // Spring reads the nested classes first, so these two are for a limiter that is switched off.

  @Bean
  @ConditionalOnMissingBean({WindowLimiter.class, ChannelRegistry.class})
  WindowLimiter windowLimiter() {
    return WindowLimiter.unlimited();
  }

  @Bean
  @ConditionalOnMissingBean(ChannelRegistry.class)
  SmartInitializingSingleton windowLimitOffWarning() {
    Log log = LogFactory.getLog(getClass());
    return () -> log.warn("window-limit.enabled is false: nothing is limited");
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional(WhenEnabled.class)
  @Import(NamedChannels.class)
  static final class Limiting {

    @Bean(initMethod = "start")
    RedisLink windowLimitRedisLink(NamedChannels channels, ConfigurableApplicationContext context) {
      return new RedisLink(ApplicationRedis.find(context), channels.running().redisTimeout());
    }

    @Bean
    ChannelRegistry windowLimitRegistry(
        RedisLink link, NamedChannels channels, List<LimiterListener> listeners) {
      GlobalSettings settings = channels.running();
      ChannelRegistry registry =
          new ChannelRegistry(
              link,
              settings.keyPrefix(),
              settings.keySecret(),
              settings.maxRecipients(),
              settings.maxQueuedBytes(),
              listeners,
              Schedulers.newSingle("window-limit", true),
              CountingPool.start());
      registry.configure(channels.lastValid().values());
      registry.startHousekeeping();
      return registry;
    }

    @Bean
    @ConditionalOnMissingBean
    WindowLimiter windowLimiter(ChannelRegistry registry) {
      return new WindowLimiter(registry);
    }

    @Bean
    LifecycleStep windowLimitLifecycle(ChannelRegistry registry, RedisLink link) {
      Runnable start =
          () -> {
            registry.reopen();
            link.awaitFirstAttempt();
          };
      return new LifecycleStep(LifecycleStep.AROUND_SENDERS, start, registry::drain);
    }

    @Bean
    @ConditionalOnClass(
        name = "org.springframework.cloud.context.environment.EnvironmentChangeEvent")
    @ConditionalOnMissingBean(type = "org.springframework.cloud.gateway.config.GatewayProperties")
    ChannelRefresh windowLimitChannelRefresh(NamedChannels channels, ChannelRegistry registry) {
      return new ChannelRefresh(channels, registry);
    }
  }
}
