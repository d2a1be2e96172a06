package dev.windowlimit.admission;

import dev.windowlimit.policy.Channel;
import dev.windowlimit.redis.ScriptRunner;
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
import reactor.core.scheduler.Schedulers;

/** All channels of this gateway. A channel keeps its gate, and so its queue, through a refresh. */
public final class Gates implements AutoCloseable {

  /** How long shutting down waits for Redis to take the last report. */
  private static final Duration LAST_REPORT = Duration.ofSeconds(2);

  /**
   * The settings that all channels share.
   *
   * @param keyPrefix the start of every Redis key
   * @param keySecret the key for digests of {@code per} values
   * @param maxRecipients the most recipients in a request under a recipient cap
   */
  public record Settings(String keyPrefix, @Nullable String keySecret, int maxRecipients) {

    @Override
    public String toString() {
      return "Settings[keyPrefix=" + keyPrefix + ", maxRecipients=" + maxRecipients + "]";
    }
  }

  record Shared(
      ScriptRunner redis,
      Settings settings,
      AdmissionListener listener,
      Loop loop,
      Scheduler workers,
      Digests digests,
      Health health) {}

  private final Scheduler scheduler;
  private final Shared shared;
  private final Map<String, Gate> named = new ConcurrentHashMap<>();
  private final Map<String, Gate> ofRoutes = new ConcurrentHashMap<>();

  /** Gates that a refresh has removed. Each lives for as long as a request waits in it. */
  private final Set<Gate> removed = Collections.newSetFromMap(new WeakHashMap<>());

  private boolean draining;

  /** Starts with no channels. */
  public Gates(ScriptRunner redis, Settings settings, AdmissionListener listener) {
    this(
        redis,
        settings,
        listener,
        Schedulers.newSingle("window-limit", true),
        Schedulers.boundedElastic());
  }

  /** Runs on the given single thread, and by its clock. The workers digest large batches. */
  Gates(
      ScriptRunner redis,
      Settings settings,
      AdmissionListener listener,
      Scheduler scheduler,
      Scheduler workers) {
    this.scheduler = scheduler;
    Digests digests =
        new Digests(Objects.requireNonNullElse(settings.keySecret(), settings.keyPrefix()));
    this.shared =
        new Shared(
            redis,
            settings,
            new GuardedListener(listener),
            new Loop(scheduler),
            workers,
            digests,
            new Health());
    // Even an idle channel must find out now whether the server behind the connection is another.
    redis.onConnect(() -> all().forEach(Gate::sync));
  }

  /** Makes these the channels. One that is left out still serves the requests that it has. */
  public synchronized void configure(Collection<Channel> channels) {
    Set<Gate> kept = new HashSet<>();
    for (Channel channel : channels) {
      Gate gate = gate(channel);
      if (!gate.channel().equals(channel)) {
        gate.configure(channel);
        shared.listener().configured(gate);
      }
      kept.add(gate);
    }
    for (Gate gate : all()) {
      if (!kept.contains(gate)) {
        gatesLike(gate.channel()).remove(gate.channel().name());
        removed.add(gate);
        shared.listener().removed(gate);
      }
    }
  }

  /** The gate of this channel, under its current settings, or under these if it has none. */
  public Gate gate(Channel channel) {
    Gate gate = gatesLike(channel).get(channel.name());
    return gate != null ? gate : open(channel);
  }

  private synchronized Gate open(Channel channel) {
    Gate gate = gatesLike(channel).get(channel.name());
    if (gate == null) {
      gate = new Gate(shared, channel, false);
      gate.setDraining(draining);
      gatesLike(channel).put(channel.name(), gate);
      shared.listener().configured(gate);
    }
    return gate;
  }

  private Map<String, Gate> gatesLike(Channel channel) {
    return channel.ofRoute() ? ofRoutes : named;
  }

  /** The most recipients in a request under a recipient cap. */
  public int maxRecipients() {
    return shared.settings().maxRecipients();
  }

  /** The gate of a channel under {@code window-limit.channels}. */
  public Optional<Gate> named(String name) {
    return Optional.ofNullable(named.get(name));
  }

  /** The gates of the named channels, then those of routes. */
  public List<Gate> all() {
    return Stream.concat(named.values().stream(), ofRoutes.values().stream()).toList();
  }

  /** Refuses all waiters and all newcomers, and completes once unused permits have gone back. */
  public synchronized Mono<Void> drain() {
    setDraining(true);
    return report();
  }

  /** Takes requests again after {@link #drain}. */
  public synchronized void reopen() {
    setDraining(false);
  }

  private void setDraining(boolean on) {
    draining = on;
    withRemoved().forEach(gate -> gate.setDraining(on));
  }

  private List<Gate> withRemoved() {
    return Stream.concat(all().stream(), removed.stream()).toList();
  }

  private Mono<Void> report() {
    return Flux.fromIterable(withRemoved())
        .flatMap(gate -> Mono.fromFuture(gate.status()).onErrorComplete(), Integer.MAX_VALUE)
        .then()
        .timeout(LAST_REPORT, Mono.empty());
  }

  /** Reports the last sends, so that they do not stay in flight until the lease ends. Blocks. */
  @Override
  public void close() {
    if (!scheduler.isDisposed()) {
      drain().block();
      scheduler.dispose();
    }
  }
}
