package dev.windowlimit.admission;

import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.permit.WatchedSend;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Runs sends that are not gateway routes under a channel's limits, which they share with the routes
 * and with other gateways.
 *
 * <pre>{@code
 * Sender campaigns = Sender.named("campaigns").withMaxWait(Duration.ofSeconds(30));
 * limiter.send("sms", campaigns, Demand.to(numbers), smsClient.send(numbers, text));
 * }</pre>
 */
public final class WindowLimiter {

  private static final Executor PARALLEL = task -> Schedulers.parallel().schedule(task);

  private final @Nullable ChannelRegistry registry;

  /** A limiter for the named channels among these. With none, it limits nothing. */
  public WindowLimiter(@Nullable ChannelRegistry registry) {
    this.registry = registry;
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
    return Mono.defer(
        () -> {
          ChannelLimiter limiter = registry.named(channel).orElseThrow(() -> unknown(channel));
          if (sender.dryRun()) {
            limiter.rehearse(sender, demand);
            return send;
          }
          return limiter
              .acquire(sender, demand, Recount.NEVER, PARALLEL)
              .flatMap(decision -> run(decision, send));
        });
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
