package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.cost.CostCalculator;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.queue.Batch;
import dev.windowlimit.internal.queue.Forecast;
import dev.windowlimit.internal.redis.Call;
import dev.windowlimit.internal.redis.Reply;
import dev.windowlimit.internal.redis.Session;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a channel's one call to Redis going. A call that fails may have been carried out, so it is
 * sent again until it is answered, and Redis is away for that long. Limiter thread.
 */
final class CallSender {

  private static final long RETRY_GAP_MICROS = 100_000;

  /** Hears how calls end, on the limiter thread. */
  interface Receiver {
    void answered(Pending call, Reply reply, Forecast forecast);

    void redisLost(Batch unanswered);

    void redisRegained();
  }

  /** A call from when it is put together until it is answered, however often it is sent. */
  record Pending(
      Session.EncodedCall exchange, CostCalculator calculator, Batch batch, long issuedAtMicros) {}

  private final Services services;
  private final Session session;
  private final Executor mailbox;
  private final Receiver receiver;
  private @Nullable Pending pending;
  private boolean redisAway;
  private long retryAtMicros = Timing.NEVER;

  CallSender(Services services, Keys keys, Executor mailbox, Receiver receiver) {
    this.services = services;
    this.session = new Session(keys);
    this.mailbox = mailbox;
    this.receiver = receiver;
  }

  boolean isIdle() {
    return pending == null;
  }

  boolean isRedisAway() {
    return redisAway;
  }

  void start(Call call, CostCalculator calculator, Batch batch, long now) {
    Session.EncodedCall exchange =
        session.begin(calculator.rules(), call, services.clock().wallTime());
    pending = new Pending(exchange, calculator, batch, now);
    send(pending, now);
  }

  /** Returns when the next attempt is due. */
  long retryIfDue(long now) {
    if (now >= retryAtMicros && pending != null) {
      send(pending, now);
    }
    return retryAtMicros;
  }

  private void send(Pending call, long now) {
    retryAtMicros = Timing.NEVER;
    // A runner that throws has failed like any other.
    var _ =
        CompletableFuture.completedFuture(call.exchange())
            .thenCompose(exchange -> exchange.send(services.redis(), now))
            .whenComplete((bytes, error) -> {
              long end = services.clock().nowMicros();
              services.listener().redisCalled(end - now, error == null);
              mailbox.execute(
                  error == null
                      ? () -> answered(call, bytes, now, end)
                      : () -> failed(call, error));
            });
  }

  private void answered(Pending call, byte[] bytes, long sentAtMicros, long now) {
    // Cleared first, so that a reply which cannot be read does not hold up the channel for ever.
    pending = null;
    if (redisAway) {
      redisAway = false;
      services.outages().regained();
      receiver.redisRegained();
    }
    Reply reply = call.exchange().read(bytes, sentAtMicros);
    if (reply == null) {
      pending = call;
      send(call, services.clock().nowMicros());
      return;
    }
    receiver.answered(
        call, reply, Forecast.of(call.calculator().rules(), reply, sentAtMicros, now));
  }

  private void failed(Pending call, Throwable cause) {
    retryAtMicros = services.clock().nowMicros() + RETRY_GAP_MICROS;
    if (redisAway) {
      services.outages().stillLost(cause);
      return;
    }
    redisAway = true;
    services.outages().lost(cause);
    call.exchange().failed();
    receiver.redisLost(call.batch());
  }
}
