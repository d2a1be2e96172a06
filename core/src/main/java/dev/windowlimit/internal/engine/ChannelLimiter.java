package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.cost.CostCalculator;
import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.queue.Backlog;
import dev.windowlimit.internal.queue.Waiter;
import dev.windowlimit.internal.redis.Call;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/**
 * The way into one channel on this gateway. Two kinds of request are decided on the caller's
 * thread: those that a prefetched permit covers, and those that the forecast rules out. The rest go
 * to the worker. Any thread.
 */
public final class ChannelLimiter implements LimiterListener.Gauges {

  private static final Log LOG = LogFactory.getLog(ChannelLimiter.class);

  /** Digesting more recipients than this would hold up an event loop. */
  private static final int MOST_RECIPIENTS_IN_PLACE = 100;

  /** Stands for a request that has not been counted. */
  private static final Demand ONE_MESSAGE = Demand.of(1);

  private final Services services;
  private final Keys keys;
  private final ChannelWorker worker;

  private final SenderShares shares;
  private final Set<String> warnings = ConcurrentHashMap.newKeySet();
  private volatile CostCalculator calculator;
  private volatile boolean draining;
  private volatile @Nullable ChannelLimiter dryRun;

  ChannelLimiter(Services services, Channel channel, boolean dryRun) {
    this.services = services;
    this.keys = new Keys(services.keyPrefix(), channel, dryRun);
    this.calculator = calculatorOf(channel);
    this.worker = new ChannelWorker(services, keys, calculator, () -> channel().maxQueued());
    this.shares = new SenderShares(services.budget(), dryRun);
  }

  @Override
  public Channel channel() {
    return calculator.rules().channel();
  }

  /** The channel's twin for dry runs, which has the same limits and a history of its own. */
  public ChannelLimiter dryRun() {
    ChannelLimiter twin = dryRun;
    return twin != null ? twin : createDryRun();
  }

  private synchronized ChannelLimiter createDryRun() {
    if (dryRun == null) {
      dryRun = new ChannelLimiter(services, channel(), true);
    }
    return dryRun;
  }

  /** What pays for the bodies of a sender's requests. */
  public ByteBudget.Share bodyShare(Sender sender) {
    return shares.of(sender).bodies();
  }

  /** Starts a request's max-wait. {@link Arrival} explains the sizes. */
  public Arrival arrive(Sender sender, LongSupplier callerBytes, long paidBytes) {
    return new Arrival(sender, services.clock().nowMicros(), callerBytes, paidBytes);
  }

  /** For a request that comes now, and whose caller holds nothing that the limiter can know of. */
  public Mono<Decision> acquire(Sender sender, Demand demand, Recount recount, Executor resumeOn) {
    return acquire(arrive(sender, () -> 0, 0), demand, recount, resumeOn);
  }

  /**
   * Asks for a permit. A decision may be made before this returns, so subscribe at once, and once.
   * Any other is delivered by {@code resumeOn}. Cancelling gives up the place in the queue.
   */
  public Mono<Decision> acquire(
      Arrival arrival, Demand demand, Recount recount, Executor resumeOn) {
    if (demand.recipients().size() <= MOST_RECIPIENTS_IN_PLACE
        || !channel().capsRecipients()
        || Chores.isInTurn()) {
      return decide(arrival, demand, recount, resumeOn);
    }
    return turnOf(arrival, arrival.bytesWith(demand), demand)
        .flatMap(_ -> decide(arrival, demand, recount, resumeOn))
        .onErrorResume(
            RefusedException.class, e -> Mono.just(refusedAfterWait(arrival, demand, e.refusal())))
        .flatMap(decision -> offThePool(decision, resumeOn))
        .doOnDiscard(Permit.class, Permit::abandon);
  }

  /**
   * Subscribes to costly counting on the pool, in the request's turn. Fails with a {@link
   * RefusedException}, which it has not recorded, if the request cannot wait for that.
   */
  public Mono<Demand> countInTurn(Arrival arrival, Mono<Demand> counting) {
    return turnOf(arrival, arrival.bytes(), ONE_MESSAGE)
        .flatMap(_ ->
            draining ? Mono.error(new RefusedException(ChannelWorker.SHUTTING_DOWN)) : counting);
  }

  private Mono<Arrival> turnOf(Arrival arrival, long bytes, Demand demand) {
    Runnable abandoned = () -> record(arrival, demand, Outcome.ABANDONED);
    return Mono.defer(() -> {
      ByteBudget.Share share = shares.of(arrival.sender()).chores();
      if (!share.take(bytes, arrival.paidBytes())) {
        return Mono.error(new RefusedException(Backlog.OUT_OF_BYTES));
      }
      // Given back before the work begins, which then takes what it needs.
      return Mono.using(
          () -> share, _ -> worker.chores.turnOf(arrival, abandoned), _ -> share.giveBack(bytes));
    });
  }

  private Decision refusedAfterWait(Arrival arrival, Demand demand, Refusal refusal) {
    record(arrival, demand, Outcome.of(refusal));
    return new Decision.Refused(refusal);
  }

  /** What a caller does about a refusal must not hold up the pool. A permit comes from a call. */
  private static Mono<Decision> offThePool(Decision decision, Executor resumeOn) {
    return decision instanceof Decision.Refused
        ? Mono.create(sink -> resumeOn.execute(() -> sink.success(decision)))
        : Mono.just(decision);
  }

  /** Keeps bytes of a request that has its permit in the budget, until its send has ended. */
  public <T> Mono<T> holding(long bytes, Sender sender, Mono<T> send) {
    if (bytes == 0) {
      return send;
    }
    ByteBudget.Share share = shares.of(sender).waiters();
    return Mono.using(() -> share.takeAnyway(bytes), _ -> send, _ -> share.giveBack(bytes));
  }

  /** Puts a request that has gone out anyway to the dry-run twin, which records its outcome. */
  public void rehearse(Sender sender, Demand demand) {
    dryRun()
        .acquire(sender, demand, Recount.NEVER, Runnable::run)
        .ofType(Permit.class)
        .filter(Permit::begin)
        .subscribe(Permit::accepted);
  }

  private Mono<Decision> decide(
      Arrival arrival, Demand demand, Recount recount, Executor resumeOn) {
    Sender sender = arrival.sender();
    if (draining) {
      return Mono.just(refused(sender, demand, ChannelWorker.SHUTTING_DOWN));
    }
    CostCalculator current = calculator;
    RequestCost cost;
    try {
      cost = current.costOf(sender, demand);
    } catch (RefusedException e) {
      // A refresh may have come between the reading of the request and now.
      return recount
          .under(current.rules().channel())
          .flatMap(again -> acquire(arrival, again, recount, resumeOn))
          .onErrorResume(
              RefusedException.class,
              unfit -> Mono.just(refused(sender, demand, Recount.outdated(unfit.refusal()))))
          .switchIfEmpty(Mono.fromSupplier(() -> refused(sender, demand, e.refusal())));
    }
    long now = services.clock().nowMicros();
    Permit permit = worker.takePrefetched(cost, sender.priority(), now);
    if (permit != null) {
      tell(sender, cost.caller(), Outcome.PASSED, demand.messages(), 0);
      return Mono.just(permit);
    }
    Refusal refusal = worker.ruleOut(sender, cost, now);
    if (refusal != null) {
      return Mono.just(refused(sender, demand, refusal));
    }
    Mono<Decision> wait =
        Mono.create(sink -> enqueue(arrival, demand, recount, cost, sink, resumeOn));
    return services.listener().waiting(channel(), sender, wait);
  }

  private void enqueue(
      Arrival arrival,
      Demand demand,
      Recount recount,
      RequestCost cost,
      MonoSink<Decision> sink,
      Executor resumeOn) {
    Sender sender = arrival.sender();
    SenderShares.Shares own = shares.of(sender);
    ByteBudget.Share share = own.waiters();
    long bytes = arrival.bytesWith(demand);
    if (!share.take(bytes, arrival.paidBytes())) {
      sink.success(refused(sender, demand, Backlog.OUT_OF_BYTES));
      return;
    }
    // A waiter ends once: its decision is delivered, or its caller leaves before that.
    BiConsumer<Waiter, Outcome> end =
        (waiter, outcome) -> {
          share.giveBack(bytes);
          record(arrival, waiter.cost().caller(), waiter.messages(), outcome);
        };
    Recount inContext = channel -> recount.under(channel).contextWrite(sink.contextView());
    Waiter waiter =
        new Waiter(
            sender,
            demand,
            inContext,
            cost,
            arrival.atMicros(),
            own::isCrowded,
            deliveryTo(sink, resumeOn, end));
    sink.onCancel(() -> {
      if (waiter.cancel()) {
        end.accept(waiter, Outcome.ABANDONED);
        worker.drop(waiter);
      }
    });
    worker.add(waiter);
  }

  /** Refuses a single message that the forecast rules out, which spares reading its body. */
  public @Nullable Refusal refuseIfFull(Sender sender) {
    RequestCost cost = draining ? null : calculator.ofOneMessage(sender.priority());
    Refusal refusal =
        cost == null ? null : worker.ruleOut(sender, cost, services.clock().nowMicros());
    if (refusal != null) {
      refused(sender, ONE_MESSAGE, refusal);
    }
    return refusal;
  }

  private static BiConsumer<Waiter, Decision> deliveryTo(
      MonoSink<Decision> sink, Executor resumeOn, BiConsumer<Waiter, Outcome> end) {
    return (waiter, decision) -> {
      Outcome granted = waiter.hasWaited() ? Outcome.DELAYED : Outcome.PASSED;
      end.accept(
          waiter, decision instanceof Decision.Refused no ? Outcome.of(no.refusal()) : granted);
      try {
        resumeOn.execute(() -> sink.success(decision));
      } catch (RuntimeException stopped) {
        waiter.cancel();
        sink.error(stopped);
      }
    };
  }

  private void record(Arrival arrival, Demand demand, Outcome outcome) {
    record(arrival, calculator.callerOf(arrival.sender(), demand), demand.messages(), outcome);
  }

  private void record(Arrival arrival, String caller, long messages, Outcome outcome) {
    tell(
        arrival.sender(),
        caller,
        outcome,
        messages,
        services.clock().nowMicros() - arrival.atMicros());
  }

  /** Records a refusal that was made before the request could be counted. */
  public void refusedUncounted(Sender sender, Refusal refusal) {
    refused(sender, ONE_MESSAGE, refusal);
  }

  private Decision refused(Sender sender, Demand demand, Refusal refusal) {
    tell(sender, calculator.callerOf(sender, demand), Outcome.of(refusal), demand.messages(), 0);
    return new Decision.Refused(refusal);
  }

  private void tell(Sender sender, String caller, Outcome outcome, long messages, long waited) {
    Channel channel = channel();
    String tag = channel.sharing() == null ? "" : channel.sharing().tagOf(caller);
    services.listener().decided(channel, sender, tag, outcome, messages, waited);
  }

  /** Pauses the channel on all gateways for at least this long. */
  public CompletableFuture<ChannelStatus> pause(Duration pause) {
    return worker.pause(services.clock().nowMicros() + Timing.micros(pause));
  }

  /** Ends the channel's pause on all gateways. */
  public CompletableFuture<ChannelStatus> resume() {
    return worker.command(new Call.Command(true, 0, false));
  }

  /** Forgets what was sent through the channel, on all gateways. A pause stays. */
  public CompletableFuture<ChannelStatus> reset() {
    return worker.command(new Call.Command(false, 0, true));
  }

  /** Reads the channel from Redis. Fails with a {@link RefusedException} while Redis is away. */
  public CompletableFuture<ChannelStatus> status() {
    return worker.command(Call.Command.NONE);
  }

  /** Logs a fault of the set-up the first time that a request shows it. The text must be fixed. */
  public void warnOnce(String warning) {
    if (warnings.add(warning)) {
      LOG.warn("Channel '" + channel().id() + "': " + warning + " This is logged once.");
    }
  }

  @Override
  public int queued() {
    return worker.queued();
  }

  /** Goes by the last reply, and asks for a new one if that is old, for the next reading. */
  @Override
  public double usage(String limit) {
    ChannelSnapshot snapshot = worker.snapshot();
    long now = services.clock().nowMicros();
    if (snapshot.forecast() != null && !snapshot.forecast().holdsFor(calculator.rules(), now)) {
      sync();
    }
    return snapshot.usage(limit, now);
  }

  /** Makes a call whose outcome nobody waits for. */
  void sync() {
    var _ = status();
    ChannelLimiter twin = dryRun;
    if (twin != null) {
      twin.sync();
    }
  }

  synchronized void configure(Channel channel) {
    calculator = calculatorOf(channel);
    worker.adopt(calculator);
    if (dryRun != null) {
      dryRun.configure(channel);
    }
  }

  synchronized void setDraining(boolean on) {
    draining = on;
    worker.setDraining(on);
    if (dryRun != null) {
      dryRun.setDraining(on);
    }
  }

  private CostCalculator calculatorOf(Channel channel) {
    return new CostCalculator(channel, services.digests(), services.maxRecipients());
  }
}
