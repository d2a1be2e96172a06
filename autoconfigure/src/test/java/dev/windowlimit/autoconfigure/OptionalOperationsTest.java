package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.actuate.WindowLimitEndpoint;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.metrics.Meters;
import dev.windowlimit.internal.metrics.WaitObserver;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;

class OptionalOperationsTest {

  private final ReactiveWebApplicationContextRunner gateway =
      Contexts.gateway("management.endpoints.web.exposure.include: windowlimit");

  @Test
  void withoutMicrometerThereIsStillTheEndpoint() {
    gateway
        .withClassLoader(
            new FilteredClassLoader(
                "io.micrometer.core",
                "io.micrometer.prometheusmetrics",
                "org.springframework.boot.micrometer.metrics"))
        .run(context ->
            assertThat(context)
                .hasSingleBean(WindowLimitEndpoint.class)
                .doesNotHaveBean(Meters.class));
  }

  @Test
  void withoutActuatorThereAreStillMeters() {
    gateway
        .withClassLoader(
            new FilteredClassLoader(
                "org.springframework.boot.actuate.autoconfigure.endpoint.condition"))
        .withPropertyValues("spring.cloud.refresh.enabled=false")
        .run(context ->
            assertThat(context)
                .hasSingleBean(Meters.class)
                .doesNotHaveBean(WindowLimitEndpoint.class));
  }

  @Test
  void anEndpointThatIsNotExposedIsNotMade() {
    Contexts.gateway("")
        .run(context ->
            assertThat(context)
                .hasSingleBean(ChannelRegistry.class)
                .doesNotHaveBean(WindowLimitEndpoint.class));
  }

  @Test
  void switchedOffThereIsNothingToWatch() {
    gateway
        .withPropertyValues("window-limit.enabled=false")
        .run(context ->
            assertThat(context)
                .doesNotHaveBean(Meters.class)
                .doesNotHaveBean(WaitObserver.class)
                .doesNotHaveBean(WindowLimitEndpoint.class));
  }
}
