package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.ErrorReply;
import dev.windowlimit.internal.redis.Reply;
import dev.windowlimit.internal.redis.Sweeps;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * What a gateway does with no request to decide. It looks at its idle channels, so that it notices
 * a loss while it can still mend it. And it takes its turn at sweeping all gateways' channels.
 * Limiter thread, except to start and to finish.
 */
final class Housekeeping {

  private static final Log LOG = LogFactory.getLog(Housekeeping.class);

  // An idle channel is looked at once a second, unless the gateway has very many.
  private static final long TICK_MICROS = 500_000;
  private static final long IDLE_MICROS = 750_000;
  private static final int MOST_LOOKS_IN_A_TICK = 10;

  private static final long ROUND_GAP_MICROS = 5_000_000;

  private record Watched(String channelId, long calledAtMicros, Runnable look) {}

  private final Sweeps sweeps;
  private final LossLog losses;
  private final LimiterClock clock;
  private final Scheduler thread;

  /** The channels of which Redis has something to lose, the longest idle first. */
  private final SequencedMap<Keys, Watched> watched = new LinkedHashMap<>();

  private final Map<Keys, Long> usedAtMicros = new HashMap<>();
  private final Set<Keys> listed = new HashSet<>();
  private final Set<String> loggedRemedies = ConcurrentHashMap.newKeySet();
  private volatile boolean started;
  private volatile boolean inRound;
  private boolean lookAtAll;
  private long roundAtMicros;
  private long relistAtMicros;

  Housekeeping(Sweeps sweeps, LossLog losses, LimiterClock clock, Scheduler thread) {
    this.sweeps = sweeps;
    this.losses = losses;
    this.clock = clock;
    this.thread = thread;
  }

  void start(Predicate<String> isConfigured) {
    started = true;
    thread.schedulePeriodically(
        () -> tick(isConfigured), TICK_MICROS, TICK_MICROS, TimeUnit.MICROSECONDS);
  }

  /** Notes that a channel's call was answered. {@code look} makes another. */
  void called(Keys keys, String channelId, Reply reply, Runnable look) {
    long now = clock.nowMicros();
    usedAtMicros.put(keys, now);
    if (reply.remembers()) {
      watched.putLast(keys, new Watched(channelId, now, look));
    } else {
      watched.remove(keys);
    }
    if (reply.loss().writtenBack()) {
      losses.writtenBack(keys);
      lookAtAll = true;
    }
    if (reply.loss().histories()) {
      losses.historiesLost(keys, "some or all");
      lookAtAll = true;
    }
  }

  private void tick(Predicate<String> isConfigured) {
    long now = clock.nowMicros();
    for (int left = lookAtAll ? watched.size() : MOST_LOOKS_IN_A_TICK; left > 0; left--) {
      var idlest = watched.firstEntry();
      if (idlest == null || now < idlest.getValue().calledAtMicros() + IDLE_MICROS) {
        break;
      }
      // The reply puts it back. So does the first after an outage, since that call is repeated.
      watched.pollFirstEntry();
      if (isConfigured.test(idlest.getValue().channelId())) {
        idlest.getValue().look().run();
      }
    }
    lookAtAll = false;
    if (now >= relistAtMicros) {
      // The list may have been lost, or a sweep may have struck a channel off just as it was used.
      relistAtMicros = now + Timing.SWEEP_GAP_MICROS;
      usedAtMicros.values().removeIf(at -> at < now - 2 * Timing.SWEEP_GAP_MICROS);
      listed.clear();
    }
    if (!inRound && (now >= roundAtMicros || !unlisted().isEmpty())) {
      roundAtMicros = now + ROUND_GAP_MICROS;
      inRound = true;
      round().doFinally(_ -> inRound = false).subscribe(null, this::failed);
    }
  }

  private List<Keys> unlisted() {
    return usedAtMicros.keySet().stream().filter(keys -> !listed.contains(keys)).toList();
  }

  private Mono<Void> round() {
    List<Keys> unlisted = unlisted();
    return sweeps
        .takeDue(unlisted)
        .doOnNext(_ -> thread.schedule(() -> listed.addAll(unlisted)))
        .flatMapIterable(due -> due)
        .concatMap(keys -> sweeps.sweep(keys).doOnError(this::failed).onErrorComplete())
        .filter(swept -> swept.lostHistories() > 0)
        .doOnNext(swept -> losses.historiesLost(swept.keys(), swept.lostHistories()))
        .then();
  }

  /** Lists the channels that were used last, or nobody would sweep them. */
  Mono<Void> finish() {
    return started
        ? Mono.defer(() -> sweeps.list(unlisted())).subscribeOn(thread).onErrorComplete()
        : Mono.empty();
  }

  /** A Redis that cannot be reached is logged by the channels. */
  private void failed(Throwable failure) {
    ErrorReply error = ErrorReply.in(failure);
    if (error != null && loggedRemedies.add(error.remedy())) {
      LOG.warn(
          "Redis answers %s with an error, so the limiter's expired keys are not removed. %s Cause: %s"
              .formatted(error.command(), error.remedy(), error.getMessage()));
    }
  }
}
