package dev.windowlimit.admission;

import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.permit.WatchedSend;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Exceptions;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Runs sends that are not gateway routes under a channel's limits, which they share with the routes
 * and with every other application on the same Redis. Any thread may use it.
 *
 * <pre>{@code
 * Sender campaigns = Sender.named("campaigns").withMaxWait(Duration.ofSeconds(30));
 * limiter.send("sms", campaigns, Demand.to(numbers), smsClient.send(numbers, text));
 * limiter.call("sms", campaigns, Demand.to(numbers), () -> blockingClient.send(numbers, text));
 * }</pre>
 */
public final class WindowLimiter {

  private static final Executor PARALLEL = task -> Schedulers.parallel().schedule(task);

  private final @Nullable ChannelRegistry registry;

  /** For the starter, which makes the bean. With no registry, it limits nothing. */
  public WindowLimiter(@Nullable ChannelRegistry registry) {
    this.registry = registry;
  }

  /** A limiter that lets every send through and needs no Redis, such as for a unit test. */
  public static WindowLimiter unlimited() {
    return new WindowLimiter(null);
  }

  /**
   * Subscribes to {@code send} once the channel has room. The messages are charged however it ends,
   * and each subscription is counted anew. It must end with the provider's reply, since that is how
   * the limiter knows that the messages have arrived.
   *
   * @param channel a name under {@code window-limit.channels}
   * @param send does nothing until it is subscribed to, and does not block
   * @return the result of {@code send}, or a {@link RefusedException} if it was not started, or an
   *     {@link IllegalArgumentException} if there is no such channel
   */
  public <T> Mono<T> send(String channel, Sender sender, Demand demand, Mono<T> send) {
    if (registry == null) {
      return send;
    }
    return Mono.defer(() -> {
      Mono<Decision> asked = ask(channel, sender, demand);
      return asked == null ? send : asked.flatMap(decision -> run(decision, send));
    });
  }

  /**
   * Blocks until the channel has room, and then runs {@code send} on the calling thread. The
   * messages are charged whether it returns or throws. It must not return before the provider has
   * replied, since that is how the limiter knows that the messages have arrived.
   *
   * @param channel a name under {@code window-limit.channels}
   * @return the result of {@code send}
   * @throws RefusedException if {@code send} was not started
   * @throws InterruptedException if the thread is interrupted before {@code send} starts, which
   *     gives up its place in the queue and charges nothing
   * @throws IllegalArgumentException if there is no such channel
   * @throws IllegalStateException on a thread that must not block, such as an event loop
   * @throws Exception whatever {@code send} throws
   */
  public <T extends @Nullable Object> T call(
      String channel, Sender sender, Demand demand, Callable<T> send) throws Exception {
    Objects.requireNonNull(send, "A call needs something to send");
    requireThreadThatMayBlock();
    Mono<Decision> asked = ask(channel, sender, demand);
    if (asked == null) {
      return send.call();
    }
    Decision decision = await(asked);
    if (decision instanceof Decision.Refused refused) {
      throw new RefusedException(refused.refusal());
    }
    Permit permit = (Permit) decision;
    if (!permit.begin()) {
      throw new IllegalStateException("The permit was given back before its send began");
    }
    try {
      T result = send.call();
      permit.accepted();
      return result;
    } catch (Throwable failure) {
      permit.unanswered();
      throw failure;
    }
  }

  /**
   * Pauses the channel everywhere for at least this long, as a route's back-off rule does. It does
   * not block, and holds for this application's next send even while Redis is away. It never
   * shortens a pause.
   *
   * @param channel a name under {@code window-limit.channels}
   * @throws IllegalArgumentException if there is no such channel, or the duration is negative or
   *     longer than 366 days
   */
  public void pause(String channel, Duration duration) {
    Objects.requireNonNull(duration, "A pause needs a duration");
    if (duration.isNegative() || duration.compareTo(Rate.LONGEST_WINDOW) > 0) {
      throw new IllegalArgumentException("A pause must be from 0 to 366d, not " + duration);
    }
    ChannelLimiter limiter = limiterOf(channel);
    if (limiter != null) {
      var _ = limiter.pause(duration);
    }
  }

  /** Asks for a permit, or returns null if the send needs none. */
  private @Nullable Mono<Decision> ask(String channel, Sender sender, Demand demand) {
    ChannelLimiter limiter = limiterOf(channel);
    if (limiter == null) {
      return null;
    }
    if (sender.dryRun()) {
      limiter.rehearse(sender, demand);
      return null;
    }
    return limiter.acquire(sender, demand, Recount.NEVER, PARALLEL);
  }

  private @Nullable ChannelLimiter limiterOf(String channel) {
    Objects.requireNonNull(channel, "A channel's name is needed");
    return registry == null ? null : registry.named(channel).orElseThrow(() -> unknown(channel));
  }

  /** Reactor's own ways to block drop a value that comes with the interrupt, here a permit. */
  private static Decision await(Mono<Decision> asked) throws InterruptedException {
    CompletableFuture<Decision> decided = new CompletableFuture<>();
    Disposable place =
        asked.doOnNext(decided::complete).subscribe(null, decided::completeExceptionally);
    try {
      Decision decision = decided.get();
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      return decision;
    } catch (InterruptedException e) {
      place.dispose();
      var _ = decided.thenAccept(WindowLimiter::giveBack);
      throw e;
    } catch (ExecutionException e) {
      throw Exceptions.propagate(Objects.requireNonNullElse(e.getCause(), e));
    }
  }

  private static void giveBack(Decision decision) {
    if (decision instanceof Permit permit) {
      permit.abandon();
    }
  }

  /** Lettuce does not mark its event loops for Reactor, and Redis's reply may need one of them. */
  private static void requireThreadThatMayBlock() {
    String thread = Thread.currentThread().getName();
    if (Schedulers.isInNonBlockingThread() || thread.startsWith("lettuce-")) {
      throw new IllegalStateException(
          "WindowLimiter.call blocks, which thread '%s' must not do. Use send here, or call from"
                  .formatted(thread)
              + " another thread, such as one of Schedulers.boundedElastic().");
    }
  }

  private static <T> Mono<T> run(Decision decision, Mono<T> send) {
    if (decision instanceof Decision.Refused refused) {
      return Mono.error(new RefusedException(refused.refusal()));
    }
    Permit permit = (Permit) decision;
    return permit.begin() ? new WatchedSend<>(send, new Settling(permit)) : Mono.empty();
  }

  private record Settling(Permit permit) implements WatchedSend.Watcher {
    @Override
    public void succeeded() {
      permit.accepted();
    }

    @Override
    public void brokeOff(@Nullable Throwable error) {
      permit.unanswered();
    }
  }

  private static IllegalArgumentException unknown(String channel) {
    return new IllegalArgumentException(
        "There is no channel '" + channel + "' under window-limit.channels");
  }
}
