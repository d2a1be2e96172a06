package dev.windowlimit.autoconfigure;

import dev.windowlimit.admission.AdmissionListener;
import dev.windowlimit.admission.Gates;
import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.gateway.AnswerWriter;
import dev.windowlimit.gateway.AttemptGate;
import dev.windowlimit.gateway.LiveRoutes;
import dev.windowlimit.gateway.SendObserver;
import dev.windowlimit.gateway.WindowLimitFilter;
import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.policy.InvalidConfigurationException;
import dev.windowlimit.redis.RedisLink;
import dev.windowlimit.request.BodyReader;
import java.util.List;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.route.RouteDefinitionLocator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.ReactiveRedisConnectionFactory;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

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
    RedisLink windowLimitRedisLink(NamedChannels channels, BeanFactory beans) {
      return new RedisLink(lettuce(beans), channels.running().redisTimeout());
    }

    @Bean
    Gates windowLimitGates(
        RedisLink link, NamedChannels channels, ObjectProvider<AdmissionListener> listener) {
      GlobalSettings settings = channels.running();
      Gates gates =
          new Gates(
              link,
              new Gates.Settings(
                  settings.keyPrefix(), settings.keySecret(), settings.maxRecipients()),
              Listeners.of(listener.orderedStream().toList()));
      gates.configure(channels.lastValid().values());
      return gates;
    }

    @Bean
    WindowLimiter windowLimiter(Gates gates) {
      return new WindowLimiter(gates);
    }

    @Bean
    WindowLimitGatewayFilterFactory windowLimitGatewayFilterFactory(
        Gates gates, LiveRoutes routes, NamedChannels channels, BeanFactory beans) {
      GlobalSettings settings = channels.running();
      BodyReader bodies =
          new BodyReader(settings.maxBodySize(), settings.maxQueuedBytes(), settings.bodyTimeout());
      return new WindowLimitGatewayFilterFactory(
          new WindowLimitFilter.Context(
              gates,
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
        NamedChannels channels, Gates gates, LiveRoutes routes, ApplicationContext beans) {
      return new ConfigurationGuard(channels, gates, routes, beans);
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
    LifecycleStep windowLimitDrain(Gates gates) {
      return LifecycleStep.beforeGracefulShutdown(gates::reopen, gates::drain);
    }

    /** Applications declare their own factory as either interface. */
    private static LettuceConnectionFactory lettuce(BeanFactory beans) {
      for (Class<?> type :
          List.of(ReactiveRedisConnectionFactory.class, RedisConnectionFactory.class)) {
        if (beans.getBeanProvider(type).getIfUnique() instanceof LettuceConnectionFactory found) {
          return requireKnownPrimary(found);
        }
      }
      throw new InvalidConfigurationException(
          "It needs a LettuceConnectionFactory bean, and the application has none, or several.",
          "Leave spring.data.redis.client-type unset or set it to lettuce, or declare such a"
              + " bean. Of several, mark one @Primary.");
    }

    /** The factory has no getter for a static list of nodes, and reports localhost instead. */
    private static LettuceConnectionFactory requireKnownPrimary(LettuceConnectionFactory factory) {
      DirectFieldAccessor fields = new DirectFieldAccessor(factory);
      if (fields.isReadableProperty("configuration")
          && fields.getPropertyValue("configuration")
              instanceof RedisStaticMasterReplicaConfiguration) {
        throw new InvalidConfigurationException(
            "Redis is set up as a static master/replica list, which does not say who the primary is.",
            "Give the primary's address as spring.data.redis.host, or use Sentinel or Cluster.");
      }
      return factory;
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
