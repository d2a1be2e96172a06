package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.properties.InvalidConfigurationFailureAnalyzer;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Application contexts with no server, configured by YAML that Spring's own loader reads. */
final class Contexts {

  private Contexts() {}

  /** A whole gateway that talks to the shared Redis, whichever one the YAML names. */
  static ReactiveWebApplicationContextRunner gateway(String yaml) {
    return withoutRedis(yaml)
        .withBean(
            LettuceConnectionFactory.class,
            () -> new LettuceConnectionFactory(Loopback.HOST, RedisServer.shared().port()));
  }

  static ReactiveWebApplicationContextRunner withoutRedis(String yaml) {
    return new ReactiveWebApplicationContextRunner()
        .withUserConfiguration(TestGateway.Application.class)
        .withInitializer(yaml(yaml));
  }

  static ApplicationContextInitializer<ConfigurableApplicationContext> yaml(String text) {
    return context -> {
      // As SpringApplication does, so that lower-case values are read as enums.
      context.getEnvironment().setConversionService(new ApplicationConversionService());
      try {
        new YamlPropertySourceLoader()
            .load(
                "yaml" + text.hashCode(),
                new ByteArrayResource(text.getBytes(StandardCharsets.UTF_8)))
            .forEach(context.getEnvironment().getPropertySources()::addFirst);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    };
  }

  /** What a person reads when start-up fails. */
  static String advice(Throwable failure) {
    assertThat(failure).as("start-up failure").isNotNull();
    FailureAnalysis analysis = new InvalidConfigurationFailureAnalyzer().analyze(failure);
    if (analysis == null) {
      throw new AssertionError("The failure comes with no advice", failure);
    }
    return analysis.getDescription() + " " + analysis.getAction();
  }
}
