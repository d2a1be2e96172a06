package dev.windowlimit.admission;

import dev.windowlimit.admission.AdmissionListener.Outcome;
import dev.windowlimit.policy.Amount;
import dev.windowlimit.policy.Channel;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.redis.Call;
import dev.windowlimit.redis.Keys;
import dev.windowlimit.redis.Occupancy;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/**
 * One channel on this gateway. Two kinds of request are decided on the caller's thread: those that
 * the stock covers, and those that the last reply rules out. The rest go to the dispatcher.
 */
public final class Gate {

  private static final Log LOG = LogFactory.getLog(Gate.class);

  /** Digesting more recipients than this would hold up an event loop. */
  private static final int MOST_RECIPIENTS_IN_PLACE = 100;

  private final Gates.Shared shared;
  private final Keys keys;
  private final Dispatcher dispatcher;
  private final Set<String> warnings = ConcurrentHashMap.newKeySet();
  private volatile Plan plan;
  private volatile boolean draining;
  private volatile @Nullable Gate dryRun;

  Gate(Gates.Shared shared, Channel channel, boolean dryRun) {
    this.shared = shared;
    this.keys = new Keys(shared.settings().keyPrefix(), channel, dryRun);
    this.plan = planFor(channel);
    this.dispatcher = new Dispatcher(shared, keys, plan);
  }

  /** The channel's current settings. */
  public Channel channel() {
    return plan.channel();
  }

  /** The channel's twin for dry runs, which has the same limits and a history of its own. */
  public Gate dryRun() {
    Gate twin = dryRun;
    return twin != null ? twin : createDryRun();
  }

  private synchronized Gate createDryRun() {
    Gate twin = dryRun;
    if (twin == null) {
      twin = new Gate(shared, channel(), true);
      dryRun = twin;
    }
    return twin;
  }

  /**
   * Asks for a permit. A decision may be made before this returns, so subscribe at once, and once.
   * Cancelling gives up the place in the queue.
   *
   * @param resumeOn delivers a decision that was not made on the spot
   */
  public Mono<Decision> acquire(Sender sender, Demand demand, Recount recount, Executor resumeOn) {
    long arrival = shared.loop().now();
    if (demand.recipients().size() <= MOST_RECIPIENTS_IN_PLACE || !plan.capsRecipients()) {
      return decide(sender, demand, recount, arrival, resumeOn);
    }
    return Mono.defer(() -> decide(sender, demand, recount, arrival, resumeOn))
        .subscribeOn(shared.workers())
        .doOnDiscard(Permit.class, Permit::abandon);
  }

  /** Puts a request that has gone out anyway to the dry-run twin, which records its outcome. */
  public void rehearse(Sender sender, Demand demand) {
    dryRun()
        .acquire(sender, demand, Recount.NEVER, Runnable::run)
        .subscribe(
            decision -> {
              if (decision instanceof Permit permit && permit.begin()) {
                permit.accepted();
              }
            });
  }

  private Mono<Decision> decide(
      Sender sender, Demand demand, Recount recount, long arrival, Executor resumeOn) {
    Plan current = plan;
    Charge charge;
    try {
      charge = current.charge(demand, sender.priority());
    } catch (RefusedException e) {
      // A refresh may have come between the reading of the request and now.
      return recount
          .under(current.channel())
          .flatMap(again -> acquire(sender, again, recount, resumeOn))
          .onErrorResume(
              RefusedException.class,
              unfit -> Mono.just(refused(sender, 1, Recount.outdated(unfit.refusal()))))
          .switchIfEmpty(Mono.fromSupplier(() -> refused(sender, demand.messages(), e.refusal())));
    }
    if (draining) {
      return Mono.just(refused(sender, demand.messages(), Dispatcher.SHUTTING_DOWN));
    }
    Permit permit = dispatcher.takeFromStock(charge, sender.priority(), arrival);
    if (permit != null) {
      shared.listener().decided(channel(), sender, Outcome.PASSED, demand.messages(), 0);
      return Mono.just(permit);
    }
    Refusal refusal = ruleOut(sender, charge, arrival);
    if (refusal != null) {
      return Mono.just(refused(sender, demand.messages(), refusal));
    }
    Mono<Decision> wait =
        Mono.create(sink -> enqueue(sender, demand, recount, charge, arrival, resumeOn, sink));
    return shared.listener().waiting(channel(), sender, wait);
  }

  /** Refuses a single message that the last reply rules out, which spares reading its body. */
  public @Nullable Refusal refuseIfFull(Sender sender) {
    Charge charge = plan.singleMessage(sender.priority());
    Refusal refusal =
        charge == null || draining ? null : ruleOut(sender, charge, shared.loop().now());
    if (refusal != null) {
      refused(sender, 1, refusal);
    }
    return refusal;
  }

  private @Nullable Refusal ruleOut(Sender sender, Charge charge, long now) {
    View view = dispatcher.view();
    Outlook outlook = view.outlook();
    // An own window may be full for longer still, and Retry-After must allow for that.
    if (outlook == null || !outlook.holdsFor(charge.plan(), now) || !charge.windows().isEmpty()) {
      return null;
    }
    Priority priority = sender.priority();
    Amount ahead = outlook.ahead(view.inLine().atOrAbove(priority), priority, Outlook.LAST);
    long deadline = now + Loop.micros(sender.maxWait());
    if (outlook.fitAt(now, priority, ahead, charge.messages()) <= deadline) {
      return null;
    }
    return new Shortfall(outlook, charge, priority, ahead, now, deadline).toRefusal();
  }

  private void enqueue(
      Sender sender,
      Demand demand,
      Recount recount,
      Charge charge,
      long arrival,
      Executor resumeOn,
      MonoSink<Decision> sink) {
    Waiter waiter =
        new Waiter(
            sender,
            demand,
            channel -> recount.under(channel).contextWrite(sink.contextView()),
            charge,
            arrival,
            (decided, decision) -> deliver(decided, decision, resumeOn, sink));
    sink.onCancel(
        () -> {
          if (waiter.cancel()) {
            record(waiter, Outcome.ABANDONED);
            dispatcher.cancel(waiter);
          }
        });
    dispatcher.arrive(waiter);
  }

  private void deliver(
      Waiter waiter, Decision decision, Executor resumeOn, MonoSink<Decision> sink) {
    dispatcher.forget(waiter);
    Outcome granted = waiter.delayed ? Outcome.DELAYED : Outcome.PASSED;
    record(waiter, decision instanceof Decision.Refused no ? Outcome.of(no.refusal()) : granted);
    try {
      resumeOn.execute(() -> sink.success(decision));
    } catch (RuntimeException stopped) {
      waiter.cancel();
      sink.error(stopped);
    }
  }

  private void record(Waiter waiter, Outcome outcome) {
    long waited = shared.loop().now() - waiter.arrival;
    shared.listener().decided(channel(), waiter.sender, outcome, waiter.demand.messages(), waited);
  }

  /** Records a refusal that was made before the request could be put to the channel. */
  public Decision refused(Sender sender, long messages, Refusal refusal) {
    shared.listener().decided(channel(), sender, Outcome.of(refusal), messages, 0);
    return new Decision.Refused(refusal);
  }

  /** Pauses the channel on all gateways for at least this long. */
  public CompletableFuture<ChannelStatus> pause(Duration pause) {
    dispatcher.ledger.stock.lapse();
    return call(new Call.Command(false, shared.loop().now() + Loop.micros(pause), false));
  }

  /** Ends the channel's pause on all gateways. */
  public CompletableFuture<ChannelStatus> resume() {
    return call(new Call.Command(true, 0, false));
  }

  /** Forgets what was sent through the channel, on all gateways. A pause stays. */
  public CompletableFuture<ChannelStatus> reset() {
    return call(new Call.Command(false, 0, true));
  }

  /** Reads the channel from Redis. Fails with a {@link RefusedException} while Redis is away. */
  public CompletableFuture<ChannelStatus> status() {
    return call(Call.Command.NONE);
  }

  private CompletableFuture<ChannelStatus> call(Call.Command command) {
    return dispatcher.call(command).thenApply(View::toStatus);
  }

  /** Logs a fault of the set-up the first time that a request shows it. The text must be fixed. */
  public void warnOnce(String warning) {
    if (warnings.add(warning)) {
      LOG.warn("Channel '" + channel().id() + "': " + warning + " This is logged once.");
    }
  }

  /** The requests that wait on this gateway. */
  public int queued() {
    return dispatcher.view().queued();
  }

  /**
   * The share of a shared limit that is in use, from 0 to 1, or NaN if that is not known. It goes
   * by the last reply, and asks for a new one if that is old, so that the next reading is recent.
   */
  public double usage(String limit) {
    Outlook outlook = dispatcher.view().outlook();
    long now = shared.loop().now();
    if (outlook == null) {
      return Double.NaN;
    }
    if (!outlook.holdsFor(plan, now)) {
      sync();
    }
    for (Occupancy window : outlook.shared()) {
      if (window.rule().limit().name().equals(limit)) {
        long most = window.rule().rate().limit();
        return most == 0 ? 1 : Math.min(1, (double) window.usedAt(now) / most);
      }
    }
    return Double.NaN;
  }

  /** Makes a call whose outcome nobody waits for. */
  void sync() {
    var unused = dispatcher.call(Call.Command.NONE);
    Gate twin = dryRun;
    if (twin != null) {
      twin.sync();
    }
  }

  synchronized void configure(Channel channel) {
    plan = planFor(channel);
    dispatcher.adopt(plan);
    if (dryRun != null) {
      dryRun.configure(channel);
    }
  }

  synchronized void setDraining(boolean on) {
    draining = on;
    dispatcher.setDraining(on);
    if (dryRun != null) {
      dryRun.setDraining(on);
    }
  }

  private Plan planFor(Channel channel) {
    return new Plan(channel, keys, shared.digests(), shared.settings().maxRecipients());
  }
}
