package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.cost.CostCalculator;
import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.permit.Ledger;
import dev.windowlimit.internal.permit.LocalWindows;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.queue.Batch;
import dev.windowlimit.internal.queue.Entrant;
import dev.windowlimit.internal.queue.Forecast;
import dev.windowlimit.internal.queue.Placement;
import dev.windowlimit.internal.queue.WaitQueue;
import dev.windowlimit.internal.queue.Waiter;
import dev.windowlimit.internal.redis.Call;
import dev.windowlimit.internal.redis.Reply;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Runs one channel on one gateway, a step at a time. One call to Redis is under way at a time, and
 * whatever happens meanwhile rides on the next. Other threads post to the mailbox, read the
 * snapshot and settle permits in the ledger; all else belongs to the limiter thread.
 */
final class ChannelWorker implements CallSender.Receiver {

  static final Refusal SHUTTING_DOWN = Fallback.unavailable("The application is shutting down.");
  private static final Refusal FAILED =
      Fallback.unavailable("The limiter failed. The application's log says why.");

  final Chores chores;
  private final Ledger ledger;
  private final Services services;
  private final Keys keys;
  private final Mailbox mailbox;
  private final CallSender calls;
  private final Fallback fallback;
  private final WaitQueue queue = new WaitQueue();
  private final Placement placement = new Placement(queue);
  private final Commands commands = new Commands();
  private final AtomicInteger unconfirmedPauses = new AtomicInteger();
  private volatile ChannelSnapshot snapshot = ChannelSnapshot.EMPTY;
  private CostCalculator calculator;
  private @Nullable Forecast forecast;
  private boolean draining;
  private long restUntilMicros;
  private long callsBegun;

  /** A report that has left the ledger and is in no call yet. It must survive a failure. */
  private Call.@Nullable Report unsent;

  ChannelWorker(Services services, Keys keys, CostCalculator calculator, IntSupplier maxQueued) {
    this.services = services;
    this.keys = keys;
    this.calculator = calculator;
    this.mailbox =
        new Mailbox(services, calculator.rules().channel().id(), this::step, this::recover);
    this.calls = new CallSender(services, keys, mailbox, this);
    this.ledger = new Ledger(services.clock(), mailbox::wake);
    this.fallback =
        new Fallback(new LocalWindows(services.clock(), ledger.times), queue, placement);
    this.chores = new Chores(services, this::snapshot, maxQueued);
    follow(calculator.rules().channel());
  }

  private void follow(Channel channel) {
    ledger.times.setLearning(channel.margin() == null);
    queue.shareBy(channel.sharing(), services.digests()::idOf);
  }

  // Any thread may call these.

  /** Refuses a request that the last reply shows cannot fit in time. */
  @Nullable Refusal ruleOut(Sender sender, RequestCost cost, long now) {
    Refusal refusal = snapshot.ruleOut(sender, cost, queue.headroom, now);
    if (queue.headroom.hasNews()) {
      mailbox.wake();
    }
    return refusal;
  }

  ChannelSnapshot snapshot() {
    return snapshot;
  }

  /** Those that wait for room, for a call or to be counted. */
  int queued() {
    return snapshot.queued() + chores.waiting();
  }

  @Nullable Permit takePrefetched(RequestCost cost, Priority priority, long now) {
    Forecast known = snapshot.forecast();
    if (known == null || unconfirmedPauses.get() > 0 || !known.rules().equals(cost.rules())) {
      return null;
    }
    Amount left = ledger.prefetched.take(cost.messages(), now);
    return left == null
        ? null
        : ledger.ofPrefetched(cost, now, () -> known.quotaOfPrefetched(cost, priority, now, left));
  }

  void add(Waiter waiter) {
    mailbox.execute(() -> queue.add(waiter));
  }

  void drop(Waiter waiter) {
    mailbox.execute(() -> queue.drop(waiter));
  }

  void adopt(CostCalculator changed) {
    mailbox.execute(() -> {
      calculator = changed;
      follow(changed.rules().channel());
      forecast = null;
      startOver();
    });
  }

  void setDraining(boolean on) {
    mailbox.execute(() -> {
      draining = on;
      startOver();
    });
  }

  /** No prefetched permit is spent from now on, not even of a reply that is on its way. */
  CompletableFuture<ChannelStatus> pause(long untilMicros) {
    unconfirmedPauses.incrementAndGet();
    var outcome = command(new Call.Command(false, untilMicros, false));
    var _ = outcome.whenComplete((status, failure) -> unconfirmedPauses.decrementAndGet());
    return outcome;
  }

  /** Makes a call soon, and completes with what it shows. */
  CompletableFuture<ChannelStatus> command(Call.Command command) {
    CompletableFuture<ChannelStatus> outcome = new CompletableFuture<>();
    mailbox.execute(() -> {
      commands.add(command, outcome);
      fallback.pausedUntilMicros = Math.max(fallback.pausedUntilMicros, command.pauseUntilMicros());
      if (calls.isRedisAway()) {
        commands.fail(Fallback.UNREACHABLE);
      }
    });
    return outcome;
  }

  private void look() {
    var _ = command(Call.Command.NONE);
  }

  // The rest runs on the limiter thread.

  /** Does what is due, and returns when something next is. */
  private long step() {
    long now = services.clock().nowMicros();
    if (draining) {
      for (Waiter next; (next = queue.takeNew()) != null; ) {
        queue.refuse(next, SHUTTING_DOWN);
      }
      // There may be no time left to wait out the lag.
      ledger.times.setLag(0);
    }
    long settleAt = ledger.times.settleDue(now);
    long dueAt =
        calls.isRedisAway()
            ? Math.min(fallback.step(now), calls.retryIfDue(now))
            : stepWithRedis(now);
    publish();
    return Math.min(Math.min(dueAt, settleAt), queue.nextDueAtMicros());
  }

  private long stepWithRedis(long now) {
    Forecast known = forecast;
    Forecast recent = known != null && known.holdsFor(calculator.rules(), now) ? known : null;
    if (known != null) {
      placement.review(known, recent != null, now);
    }
    if (!calls.isIdle()) {
      return Timing.NEVER;
    }
    if (now < restUntilMicros) {
      return restUntilMicros;
    }
    List<Waiter> newcomers = screenNewcomers(recent, now);
    if (known != null && newcomers.isEmpty() && !commands.needCall(now)) {
      long callAt = CallSchedule.nextCallAtMicros(known, ledger, queue, now);
      if (callAt > now) {
        return callAt;
      }
    }
    call(newcomers, recent, now);
    return Timing.NEVER;
  }

  /** Decides or places the newcomers that need no call, and returns a call's worth of the rest. */
  private List<Waiter> screenNewcomers(@Nullable Forecast recent, long now) {
    List<Waiter> asking = new ArrayList<>();
    for (Waiter next; asking.size() < Batch.MOST_WAITERS && (next = queue.takeNew()) != null; ) {
      try {
        next.updateCost(calculator);
      } catch (RefusedException unfit) {
        recount(next, unfit);
        continue;
      }
      Permit prefetched = takePrefetched(next.cost(), next.priority(), now);
      if (prefetched != null) {
        queue.grant(next, prefetched);
      } else if (recent == null || !placement.placeIfFull(next, recent, now)) {
        asking.add(next);
      }
    }
    return asking;
  }

  /** A refresh has brought a limit that needs more of the request than was read. */
  private void recount(Waiter waiter, RefusedException unfit) {
    waiter
        .recountUnder(calculator.rules().channel())
        .switchIfEmpty(Mono.error(unfit))
        .subscribe(
            again -> mailbox.execute(() -> queue.putBack(waiter)),
            error -> {
              Refusal cause = (error instanceof RefusedException e ? e : unfit).refusal();
              mailbox.execute(() -> queue.refuse(waiter, Recount.outdated(cause)));
            });
  }

  private void call(List<Waiter> newcomers, @Nullable Forecast recent, long now) {
    boolean prefetches = calculator.rules().allowsPrefetch() && !draining && queue.size() == 0;
    Amount wanted = prefetches ? ledger.wantedPrefetch(now) : Amount.ZERO;
    if (wanted.isZero() || !newcomers.isEmpty() || !commands.next().equals(Call.Command.NONE)) {
      ledger.returnPrefetched();
    }
    Call.Report report = unsent != null ? unsent : ledger.report(Batch.MOST_WINDOWS, now);
    unsent = report;
    Batch batch = new Batch(queue, report.corrections().size());
    List<Call.Ask> asks = batch.fill(newcomers, recent, now);
    Call call = new Call(now, report, asks, queue.takeSummary(now), wanted, commands.next());
    calls.start(call, calculator, batch, now);
    commands.sent();
    unsent = null;
    callsBegun++;
    queue.called(now, calculator.rules().channel().maxQueued());
  }

  @Override
  public void answered(CallSender.Pending call, Reply reply, Forecast fresh) {
    learnFrom(call.calculator(), reply, fresh);
    boolean anyParked = queue.hasParked();
    // Published before any permit goes out, since its holder's next request goes by the snapshot.
    call.batch().takeOut();
    publish();
    ledger.renewPrefetched(reply, call.issuedAtMicros());
    boolean outdated = draining || !call.calculator().equals(calculator);
    if (outdated) {
      ledger.returnPrefetched();
    }
    long now = services.clock().nowMicros();
    restUntilMicros =
        services
            .courtesy()
            .restUntilMicros(keys, call.batch().windows(), fresh.roundTripMicros(), now);
    BiConsumer<Waiter, Reply.Denied> denied =
        outdated || reply.replayed()
            ? (waiter, _) -> queue.putBack(waiter)
            : (waiter, denial) -> placement.placeDenied(waiter, denial, fresh);
    call.batch().distribute(reply, fresh, ledger, call.issuedAtMicros(), now, denied);
    // Only those who were parked before this call went by a window that may have room again.
    if (placement.noteFreedRoom(reply, fresh.asOfMicros(), anyParked)) {
      startOver();
    }
    publish();
    commands.answer(() -> ChannelStatus.of(fresh, queue.inLine(), queued()));
    // Redis can work on the next call while these permits go out.
    if (!outdated && queue.sizeWithNew() > queue.size()) {
      stepWithRedis(now);
    }
    queue.deliverGrants();
  }

  private void learnFrom(CostCalculator used, Reply reply, Forecast fresh) {
    ledger.times.setLag(reply.lagMicros());
    fallback.pausedUntilMicros =
        Math.max(reply.pausedUntilMicros(), commands.next().pauseUntilMicros());
    services.housekeeping().called(keys, used.rules().channel().id(), reply, this::look);
    if (used.equals(calculator)) {
      services.outages().compare(forecast, fresh, keys.isDryRun());
      forecast = fresh;
      placement.read(reply, fresh.asOfMicros());
    }
  }

  @Override
  public void redisLost(Batch unanswered) {
    forecast = null;
    startOver();
    unanswered.release();
    commands.fail(Fallback.UNREACHABLE);
  }

  @Override
  public void redisRegained() {
    startOver();
  }

  private void startOver() {
    ledger.returnPrefetched();
    queue.startOver();
  }

  /** Nothing is known of the queue after a failure, so all in it are answered. */
  private void recover() {
    forecast = null;
    publish(ChannelSnapshot.EMPTY);
    queue.refuseAll(FAILED);
    commands.fail(FAILED);
  }

  private void publish() {
    Entrant next = queue.firstNewIfAtLeast(Batch.MOST_WINDOWS);
    publish(new ChannelSnapshot(forecast, queue.inLine(), queue.sizeWithNew(), next, callsBegun));
  }

  private void publish(ChannelSnapshot fresh) {
    boolean heldBack = snapshot.firstOfFullCall() != null;
    snapshot = fresh;
    if (heldBack) {
      chores.wake();
    }
  }
}
