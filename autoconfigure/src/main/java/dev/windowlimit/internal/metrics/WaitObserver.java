package dev.windowlimit.internal.metrics;

import dev.windowlimit.internal.engine.LimiterListener;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.policy.Sender;
import io.micrometer.core.instrument.observation.MeterObservationHandler;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Mono;

/** Shows the wait for a decision in traces. Where nothing traces, it leaves the wait alone. */
public final class WaitObserver implements LimiterListener, SmartInitializingSingleton {

  public static final String NAME = "window.limit.admission";

  /** Where WebFlux keeps the request's observation. The constant's own class may not be there. */
  private static final String PARENT = "micrometer.observation";

  private static final boolean METERS_PRESENT =
      ClassUtils.isPresent(
          "io.micrometer.core.instrument.observation.MeterObservationHandler",
          WaitObserver.class.getClassLoader());

  private final BeanFactory beans;
  private volatile @Nullable ObservationRegistry tracing;

  WaitObserver(BeanFactory beans) {
    this.beans = beans;
  }

  /** Actuator always adds a handler that makes meters, so a registry alone means nothing. */
  @Override
  public void afterSingletonsInstantiated() {
    if (beans.getBeanProvider(ObservationHandler.class).stream()
        .anyMatch(handler -> !(METERS_PRESENT && handler instanceof MeterObservationHandler))) {
      tracing = beans.getBeanProvider(ObservationRegistry.class).getIfUnique();
    }
  }

  @Override
  public Mono<Decision> waiting(Channel channel, Sender sender, Mono<Decision> wait) {
    ObservationRegistry registry = tracing;
    // A dry run's request has gone on, and does not wait.
    if (registry == null || sender.dryRun()) {
      return wait;
    }
    return Mono.deferContextual(context -> {
      Observation observation =
          Observation.createNotStarted(NAME, registry)
              .contextualName("window-limit wait")
              .lowCardinalityKeyValue("channel", channel.name())
              .lowCardinalityKeyValue("route", sender.name())
              .lowCardinalityKeyValue("priority", lowerCase(sender.priority()));
      context.<Observation>getOrEmpty(PARENT).ifPresent(observation::parentObservation);
      return observe(observation.start(), wait);
    });
  }

  /** Ends it before the decision is passed on, so that it takes in nothing of the send. */
  private static Mono<Decision> observe(Observation observation, Mono<Decision> wait) {
    AtomicBoolean ended = new AtomicBoolean();
    Consumer<String> end =
        outcome -> {
          if (ended.compareAndSet(false, true)) {
            observation.lowCardinalityKeyValue("outcome", outcome).stop();
          }
        };
    return wait.doOnNext(decision -> end.accept(outcomeOf(decision)))
        .doOnError(error -> end.accept(lowerCase(Outcome.UNAVAILABLE)))
        .doOnCancel(() -> end.accept(lowerCase(Outcome.ABANDONED)));
  }

  private static String outcomeOf(Decision decision) {
    return decision instanceof Decision.Refused refused
        ? lowerCase(Outcome.of(refused.refusal()))
        : "admitted";
  }

  static String lowerCase(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }
}
