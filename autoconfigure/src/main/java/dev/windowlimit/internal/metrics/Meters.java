package dev.windowlimit.internal.metrics;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.windowlimit.internal.engine.LimiterListener;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.policy.Sender;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;

/** Keeps the registry's meters in step with the channels and routes, and feeds them. */
public final class Meters implements LimiterListener, SmartInitializingSingleton {

  private static final Duration[] REDIS_BUCKETS =
      LongStream.of(500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 1_000_000)
          .mapToObj(micros -> Duration.ofNanos(micros * 1_000))
          .toArray(Duration[]::new);

  private record RedisTimers(Timer answered, Timer failed) {}

  private final BeanFactory beans;

  private final Map<String, ChannelMeters> byId = new ConcurrentHashMap<>();
  private volatile @Nullable RedisTimers redis;

  private final Map<String, Gauges> gaugesById = new HashMap<>();
  private Map<String, Set<Sender>> routesByChannelId = Map.of();
  private @Nullable MeterRegistry registry;

  /** By whether they can be restored. A sweep can find one before the registry is known. */
  private final Map<Boolean, Integer> earlyLosses = new HashMap<>(Map.of(true, 0, false, 0));

  Meters(BeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public void afterSingletonsInstantiated() {
    beans.getBeanProvider(MeterRegistry.class).ifUnique(this::start);
  }

  private synchronized void start(MeterRegistry found) {
    registry = found;
    redis = new RedisTimers(redisTimer(found, "answered"), redisTimer(found, "failed"));
    earlyLosses.forEach((restorable, count) -> losses(found, restorable).increment(count));
    gaugesById.values().forEach(this::update);
  }

  private static Timer redisTimer(MeterRegistry registry, String outcome) {
    return Timer.builder("window.limit.redis")
        .description("Calls to Redis, each of which may decide many requests")
        .tag("outcome", outcome)
        .serviceLevelObjectives(REDIS_BUCKETS)
        .register(registry);
  }

  private static Counter losses(MeterRegistry registry, boolean restorable) {
    return Counter.builder("window.limit.losses")
        .description("Times that this gateway found that Redis had lost history")
        .tag("restorable", String.valueOf(restorable))
        .register(registry);
  }

  @Override
  public synchronized void configured(Gauges gauges) {
    gaugesById.put(gauges.channel().id(), gauges);
    updateNamesakes(gauges.channel());
  }

  @Override
  public synchronized void removed(Gauges gauges) {
    gaugesById.remove(gauges.channel().id());
    ChannelMeters meters = byId.remove(gauges.channel().id());
    if (meters != null) {
      meters.close();
    }
    updateNamesakes(gauges.channel());
  }

  /** The route's channel goes first, since it has to give up the plain name to a named one. */
  private void updateNamesakes(Channel channel) {
    Stream.of(Channel.idOfRoute(channel.name()), channel.id())
        .map(gaugesById::get)
        .filter(Objects::nonNull)
        .forEach(this::update);
  }

  private void update(Gauges gauges) {
    if (registry == null) {
      return;
    }
    Channel channel = gauges.channel();
    String tag = gaugesById.containsKey(channel.name()) ? channel.id() : channel.name();
    ChannelMeters meters = byId.get(channel.id());
    if (meters == null || !meters.tag.equals(tag)) {
      if (meters != null) {
        meters.close();
      }
      meters = new ChannelMeters(registry, gauges, tag);
      byId.put(channel.id(), meters);
    }
    meters.update(routesByChannelId.getOrDefault(channel.id(), Set.of()));
  }

  synchronized void follow(Map<String, Set<Sender>> routes) {
    routesByChannelId = routes;
    gaugesById.values().forEach(this::update);
  }

  @Override
  public void decided(
      Channel channel,
      Sender sender,
      String caller,
      Outcome outcome,
      long messages,
      long waitedMicros) {
    ChannelMeters meters = byId.get(channel.id());
    if (meters != null) {
      meters.record(sender, caller, outcome, messages, waitedMicros);
    }
  }

  @Override
  public void redisCalled(long tookMicros, boolean answered) {
    RedisTimers timers = redis;
    if (timers != null) {
      (answered ? timers.answered() : timers.failed()).record(tookMicros, MICROSECONDS);
    }
  }

  @Override
  public synchronized void historyLost(boolean restorable) {
    if (registry == null) {
      earlyLosses.merge(restorable, 1, Integer::sum);
    } else {
      losses(registry, restorable).increment();
    }
  }
}
