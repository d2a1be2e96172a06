package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.InvalidConfigurationException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.connection.ReactiveRedisConnectionFactory;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.util.ClassUtils;

/** Finds out which Redis the application uses, whatever its client. */
public final class ApplicationRedis {

  /** Applications declare their own factory as either interface. */
  private static final List<Class<?>> FACTORIES =
      List.of(ReactiveRedisConnectionFactory.class, RedisConnectionFactory.class);

  private static final List<String> REDISSON_SETTINGS =
      List.of("spring.redis.redisson.file", "spring.redis.redisson.config");

  /** The kinds of bean that can hold an address. */
  private static final List<String> SOURCES =
      List.of(
          ReactiveRedisConnectionFactory.class.getName(),
          RedisConnectionFactory.class.getName(),
          RedisConfiguration.class.getName(),
          "org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails",
          "org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails",
          "org.redisson.api.RedissonClient",
          "org.redisson.spring.starter.RedissonAutoConfigurationCustomizer");

  /** The beans that these packages declare follow spring.data.redis. */
  private static final List<String> STARTERS =
      List.of("org.springframework.boot.", "org.redisson.spring.starter.");

  private ApplicationRedis() {}

  /** The application's Lettuce factory, or else one that only carries the settings. */
  public static LettuceConnectionFactory find(ConfigurableApplicationContext context) {
    return declared(context)
        .map(ApplicationRedis::requireKnownPrimary)
        .orElseGet(() -> fromProperties(context));
  }

  private static Optional<LettuceConnectionFactory> declared(
      ConfigurableApplicationContext context) {
    for (Class<?> type : FACTORIES) {
      if (context.getBeanProvider(type).getIfUnique() instanceof LettuceConnectionFactory found) {
        return Optional.of(found);
      }
    }
    List<LettuceConnectionFactory> all =
        FACTORIES.stream()
            .<Object>flatMap(type -> context.getBeanProvider(type).stream())
            .filter(LettuceConnectionFactory.class::isInstance)
            .map(LettuceConnectionFactory.class::cast)
            .distinct()
            .toList();
    if (all.size() > 1) {
      throw new InvalidConfigurationException(
          "The application has several LettuceConnectionFactory beans, and none is the primary.",
          "Mark the one for the limiter's Redis @Primary.");
    }
    return all.stream().findFirst();
  }

  /** The factory has no getter for a static list of nodes, and reports localhost instead. */
  private static LettuceConnectionFactory requireKnownPrimary(LettuceConnectionFactory factory) {
    DirectFieldAccessor fields = new DirectFieldAccessor(factory);
    if (fields.isReadableProperty("configuration")
        && fields.getPropertyValue("configuration")
            instanceof RedisStaticMasterReplicaConfiguration) {
      throw unknownPrimary();
    }
    return factory;
  }

  private static LettuceConnectionFactory fromProperties(ConfigurableApplicationContext context) {
    RedisSettings settings = RedisSettings.bind(context.getEnvironment());
    if (settings.masterreplica() != null) {
      throw unknownPrimary();
    }
    Optional<String> other = settings.hasAddress() ? Optional.empty() : otherSource(context);
    if (other.isPresent()) {
      throw new InvalidConfigurationException(
          "The application's Redis is set up by "
              + other.get()
              + ", which the limiter cannot read.",
          "Give its address as spring.data.redis.host, url, sentinel or cluster too, even if it"
              + " is localhost, with any password.");
    }
    return settings.toFactory(context.getBeanProvider(SslBundles.class));
  }

  /** What suggests that the application's Redis is not the default one, on localhost. */
  private static Optional<String> otherSource(ConfigurableApplicationContext context) {
    ConfigurableListableBeanFactory beans = context.getBeanFactory();
    ClassLoader loader = beans.getBeanClassLoader();
    return Stream.concat(
            REDISSON_SETTINGS.stream().filter(context.getEnvironment()::containsProperty),
            SOURCES.stream()
                .filter(type -> ClassUtils.isPresent(type, loader))
                .map(type -> ClassUtils.resolveClassName(type, loader))
                .flatMap(type -> Stream.of(beans.getBeanNamesForType(type)))
                .filter(name -> !isFromStarter(name, beans))
                .map(name -> "the bean '" + name + "'"))
        .findFirst();
  }

  private static boolean isFromStarter(String name, ConfigurableListableBeanFactory beans) {
    String declaredBy =
        beans.containsBeanDefinition(name)
            ? beans.getBeanDefinition(name).getFactoryBeanName()
            : null;
    return declaredBy != null && STARTERS.stream().anyMatch(declaredBy::startsWith);
  }

  private static InvalidConfigurationException unknownPrimary() {
    return new InvalidConfigurationException(
        "Redis is set up as a static master/replica list, which does not say who the primary is.",
        "Give the primary's address as spring.data.redis.host, or use Sentinel or Cluster.");
  }
}
