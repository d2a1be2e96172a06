package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.cost.Digests;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.redis.ScriptRunner;
import dev.windowlimit.internal.redis.Sweeps;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** All channels of this gateway. A channel keeps its queue through a refresh. Any thread. */
public final class ChannelRegistry implements AutoCloseable {

  /** How long shutting down waits for Redis to take the last report. */
  private static final Duration LAST_REPORT = Duration.ofSeconds(2);

  private final Services services;
  private final Map<String, ChannelLimiter> byId = new ConcurrentHashMap<>();

  /** Those that a refresh has removed. Each lives for as long as a request waits in it. */
  private final Set<ChannelLimiter> removed = Collections.newSetFromMap(new WeakHashMap<>());

  private boolean draining;

  /** The thread runs all workers, and the pool counts large requests. Both end with this. */
  public ChannelRegistry(
      ScriptRunner redis,
      String keyPrefix,
      @Nullable String keySecret,
      int maxRecipients,
      long maxQueuedBytes,
      List<LimiterListener> listeners,
      Scheduler thread,
      Scheduler pool) {
    Digests digests = new Digests(Objects.requireNonNullElse(keySecret, keyPrefix));
    LimiterListener listener = new Listeners(listeners);
    LimiterClock clock = new LimiterClock(thread);
    services =
        new Services(
            redis,
            keyPrefix,
            maxRecipients,
            new ByteBudget(maxQueuedBytes),
            listener,
            clock,
            thread,
            pool,
            digests,
            new OutageLog(),
            new Courtesy(),
            new Housekeeping(new Sweeps(redis, keyPrefix), new LossLog(listener), clock, thread));
    // Even an idle channel must find out now whether the server behind the connection is another.
    services.redis().onConnect(() -> all().forEach(ChannelLimiter::sync));
  }

  /** Begins to watch over idle channels, and to remove expired keys. */
  public void startHousekeeping() {
    services.housekeeping().start(byId::containsKey);
  }

  /** Makes these the channels. One that is left out still serves the requests that it has. */
  public synchronized void configure(Collection<Channel> channels) {
    Set<ChannelLimiter> gone = new HashSet<>(byId.values());
    for (Channel channel : channels) {
      ChannelLimiter limiter = limiterOf(channel);
      if (!limiter.channel().equals(channel)) {
        limiter.configure(channel);
        services.listener().configured(limiter);
      }
      gone.remove(limiter);
    }
    for (ChannelLimiter limiter : gone) {
      byId.remove(limiter.channel().id());
      removed.add(limiter);
      services.listener().removed(limiter);
    }
  }

  /** The limiter of this channel, under its current settings, or under these if it has none. */
  public ChannelLimiter limiterOf(Channel channel) {
    ChannelLimiter limiter = byId.get(channel.id());
    return limiter != null ? limiter : open(channel);
  }

  private synchronized ChannelLimiter open(Channel channel) {
    ChannelLimiter limiter = byId.get(channel.id());
    if (limiter == null) {
      limiter = new ChannelLimiter(services, channel, false);
      limiter.setDraining(draining);
      byId.put(channel.id(), limiter);
      services.listener().configured(limiter);
    }
    return limiter;
  }

  /** The most recipients in a request under a recipient cap. */
  public int maxRecipients() {
    return services.maxRecipients();
  }

  public ByteBudget budget() {
    return services.budget();
  }

  /** The limiter of a channel under {@code window-limit.channels}. */
  public Optional<ChannelLimiter> named(String name) {
    ChannelLimiter found = byId.get(name);
    return found == null || found.channel().ofRoute() ? Optional.empty() : Optional.of(found);
  }

  public List<ChannelLimiter> all() {
    return List.copyOf(byId.values());
  }

  /** Refuses all waiters and all newcomers, and completes once unused permits have gone back. */
  public synchronized Mono<Void> drain() {
    return Flux.fromIterable(setDraining(true))
        .flatMap(limiter -> Mono.fromFuture(limiter.status()).onErrorComplete(), Integer.MAX_VALUE)
        .then(services.housekeeping().finish())
        .timeout(LAST_REPORT, Mono.empty());
  }

  /** Takes requests again after {@link #drain}. */
  public synchronized void reopen() {
    setDraining(false);
  }

  private List<ChannelLimiter> setDraining(boolean on) {
    draining = on;
    List<ChannelLimiter> every = Stream.concat(byId.values().stream(), removed.stream()).toList();
    every.forEach(limiter -> limiter.setDraining(on));
    return every;
  }

  /** Reports the last sends, so that they do not stay in flight until the lease ends. Blocks. */
  @Override
  public void close() {
    if (!services.thread().isDisposed()) {
      drain().block();
      services.thread().dispose();
      // What the pool still has must run, or those requests would never be answered.
      services.pool().disposeGracefully().subscribe();
    }
  }
}
