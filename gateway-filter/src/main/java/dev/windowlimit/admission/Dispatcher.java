package dev.windowlimit.admission;

import dev.windowlimit.policy.Amount;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.redis.Call;
import dev.windowlimit.redis.Keys;
import dev.windowlimit.redis.Reply;
import dev.windowlimit.redis.Session;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Runs one channel on one gateway. One call to Redis is in flight at a time; whatever happens
 * meanwhile, arrivals, sends and commands alike, rides on the next. There is one timer for the
 * whole channel, set to when the last reply says that something can change.
 *
 * <p>All state belongs to the loop. Other threads use the mailbox, the view and the ledger.
 */
final class Dispatcher {

  static final Refusal SHUTTING_DOWN =
      Refusal.temporary(
          Refusal.Reason.UNAVAILABLE, "The gateway is shutting down.", Duration.ofSeconds(1));

  private static final Refusal FAILED =
      Refusal.temporary(
          Refusal.Reason.UNAVAILABLE,
          "The limiter failed. The gateway's log says why.",
          Duration.ofSeconds(1));

  private static final Log LOG = LogFactory.getLog(Dispatcher.class);

  private static final long FAILURE_LOG_GAP = 60_000 * Loop.MILLISECOND;

  /** Placing a backlog anew takes a few microseconds a waiter, and gets a small share of time. */
  private static final long REST_PER_PLACED_WAITER = 200;

  private static final long REVIEW_GAP = 100 * Loop.MILLISECOND;
  private static final long FALLBACK_GAP = 20 * Loop.MILLISECOND;
  private static final long RETRY_GAP = 100 * Loop.MILLISECOND;

  /** Newcomers are screened just before their call, and a call takes no more than this. */
  private static final int MOST_SCREENED = 500;

  final Ledger ledger;
  private final Gates.Shared shared;
  private final Loop loop;
  private final Mailbox mailbox;
  private final Session session;
  private final Keys keys;
  private final Fallback fallback;
  private final Queue<Waiter> newcomers = new PriorityQueue<>(Waiter.ORDER_OF_SERVICE);

  /** Wherever else a waiter is, a failure finds it here. */
  private final Set<Waiter> undecided = new HashSet<>();

  private volatile View view = new View(null, Totals.ZERO, 0);

  private Backlog backlog = new Backlog();
  private Plan plan;

  /** The plan of the last call that was answered. */
  private Plan stored;

  /** A report that has left the ledger and is in no call yet. */
  private Call.@Nullable Report unsent;

  private @Nullable Outlook outlook;
  private @Nullable Flight flight;
  private Call.Command command = Call.Command.NONE;
  private List<CompletableFuture<View>> watchers = new ArrayList<>();
  private boolean redisAway;
  private boolean draining;
  private long arrivals;
  private long retryAt = Loop.NEVER;
  private long reviewAt;
  private long freedAt;
  private long placeAnewAt;
  private long logFailureAt;

  Dispatcher(Gates.Shared shared, Keys keys, Plan plan) {
    this.shared = shared;
    this.loop = shared.loop();
    this.plan = plan;
    this.session = new Session(keys);
    this.stored = plan;
    this.keys = keys;
    this.mailbox = new Mailbox(loop, this::step, this::recover);
    this.ledger = new Ledger(loop, mailbox::wake);
    this.fallback = new Fallback(loop, ledger.times);
    ledger.times.setLearning(plan.channel().margin() == null);
  }

  View view() {
    return view;
  }

  /** Any thread may call this. */
  @Nullable Permit takeFromStock(Charge charge, Priority priority, long now) {
    Outlook known = view.outlook();
    if (known == null || !known.plan().equals(charge.plan())) {
      return null;
    }
    Amount left = ledger.stock.take(charge.messages(), now);
    return left == null
        ? null
        : new Permit(
            ledger.times,
            ledger,
            charge,
            now,
            () -> known.quotaFromStock(charge, priority, now, left));
  }

  void arrive(Waiter waiter) {
    mailbox.post(
        () -> {
          // Its caller may have left before it came.
          if (!waiter.isDecided()) {
            waiter.number = arrivals++;
            undecided.add(waiter);
            newcomers.add(waiter);
          }
        });
  }

  void cancel(Waiter waiter) {
    mailbox.post(
        () -> {
          // A failure leaves its waiters behind with the backlog that they were in.
          if (undecided.remove(waiter)) {
            backlog.remove(waiter);
          }
        });
  }

  /** Call this on the loop, as a waiter is decided. */
  void forget(Waiter waiter) {
    undecided.remove(waiter);
  }

  void adopt(Plan changed) {
    mailbox.post(
        () -> {
          plan = changed;
          ledger.times.setLearning(changed.channel().margin() == null);
          outlook = null;
          startOver();
        });
  }

  void setDraining(boolean on) {
    mailbox.post(
        () -> {
          draining = on;
          startOver();
        });
  }

  /** Makes a call soon, and completes with what it shows. */
  CompletableFuture<View> call(Call.Command next) {
    CompletableFuture<View> watcher = new CompletableFuture<>();
    mailbox.post(
        () -> {
          command = command.then(next);
          watchers.add(watcher);
          fallback.setPausedUntil(Math.max(fallback.pausedUntil(), next.pauseUntil()));
          if (redisAway) {
            failWatchers(Fallback.UNREACHABLE);
          }
        });
    return watcher;
  }

  /** Sends all waiters through screening again, because what placed them no longer holds. */
  private void startOver() {
    ledger.giveStockBack();
    for (Waiter waiter : backlog.all()) {
      backlog.remove(waiter);
      if (!waiter.asked) {
        newcomers.add(waiter);
      }
    }
    backlog.lanes.clear();
  }

  /** Does what is due, and returns when something next is. */
  private long step() {
    long now = loop.now();
    if (draining) {
      takeNewcomers(waiter -> waiter.refuse(SHUTTING_DOWN));
      // There may be no time left to wait out the lag.
      ledger.times.setLag(0);
    }
    long settleAt = ledger.times.settleDue(now);
    long dueAt = redisAway ? stepWithoutRedis(now) : stepWithRedis(now);
    publish();
    return Math.min(Math.min(dueAt, settleAt), backlog.nextExpiry());
  }

  /**
   * Nothing is known of the queue after a failure, so all in it are answered and it starts anew.
   */
  private void recover(Throwable failure) {
    backlog = new Backlog();
    newcomers.clear();
    outlook = null;
    if (flight != null) {
      flight.abandon();
    }
    publish();
    List.copyOf(undecided).forEach(waiter -> waiter.refuse(FAILED));
    undecided.clear();
    failWatchers(FAILED);
    if (loop.now() >= logFailureAt) {
      logFailureAt = loop.now() + FAILURE_LOG_GAP;
      LOG.error(
          "The limiter failed on channel '%s'. Those who waited got 503, and it goes on."
              .formatted(plan.channel().id()),
          failure);
    }
  }

  private long stepWithRedis(long now) {
    Outlook known = outlook;
    Outlook recent = known != null && known.holdsFor(plan, now) ? known : null;
    if (known != null) {
      backlog.advanceLanes(known, now);
      backlog.expire(
          Math.max(now, recent == null ? 0 : recent.opensAt()),
          waiter -> waiter.refuse(backlog.shortfall(waiter, known, now).toRefusal()));
    }
    if (recent != null && now >= reviewAt && !backlog.line.isEmpty()) {
      reviewAt = now + REVIEW_GAP;
      backlog.refuseHopeless(recent, now);
    }
    long callAt = Loop.NEVER;
    if (flight == null) {
      Queue<Waiter> asking = screenNewcomers(recent, now);
      boolean needed = !asking.isEmpty() || !watchers.isEmpty() || command.pauseUntil() > now;
      callAt = needed || known == null ? now : Cadence.nextCallAt(known, ledger, backlog, now);
      if (callAt <= now) {
        takeTurn(asking, recent, now);
        callAt = Loop.NEVER;
      }
    }
    return Math.min(callAt, backlog.lanes.nextDueAt());
  }

  private long stepWithoutRedis(long now) {
    if (now >= reviewAt) {
      reviewAt = now + FALLBACK_GAP;
      fallback.serve(backlog, now);
    }
    takeNewcomers(waiter -> fallback.admit(waiter, backlog, now));
    backlog.expire(now, waiter -> fallback.refuse(waiter, now));
    if (now >= retryAt && flight != null) {
      send(flight, now);
    }
    return Math.min(retryAt, backlog.size() > 0 ? reviewAt : Loop.NEVER);
  }

  private void takeNewcomers(Consumer<Waiter> action) {
    for (Waiter waiter = newcomers.poll(); waiter != null; waiter = newcomers.poll()) {
      if (!waiter.isDecided()) {
        action.accept(waiter);
      }
    }
  }

  private View publish() {
    View current = new View(outlook, backlog.line.totals(), backlog.size());
    view = current;
    return current;
  }

  /** Settles the newcomers for whom a recent reply is enough, and returns those who need Redis. */
  private Queue<Waiter> screenNewcomers(@Nullable Outlook recent, long now) {
    Queue<Waiter> asking = new ArrayDeque<>();
    while (asking.size() < MOST_SCREENED && !newcomers.isEmpty()) {
      Waiter waiter = newcomers.remove();
      if (waiter.isDecided() || !waiter.rechargeUnder(plan, mailbox::post, newcomers::add)) {
        continue;
      }
      Permit fromStock = takeFromStock(waiter.charge, waiter.priority(), now);
      if (fromStock != null) {
        waiter.grant(fromStock);
      } else if (recent == null || !backlog.placeByOutlook(waiter, recent, now)) {
        asking.add(waiter);
      }
    }
    return asking;
  }

  private void takeTurn(Queue<Waiter> asking, @Nullable Outlook recent, long now) {
    boolean keepsStock = plan.allowsStock() && !draining && backlog.line.isEmpty();
    Amount wanted = keepsStock ? ledger.wantedStock(now) : Amount.ZERO;
    if (wanted.isZero() || !asking.isEmpty() || !command.equals(Call.Command.NONE)) {
      ledger.giveStockBack();
    }
    Call.Report report = unsent != null ? unsent : ledger.report(Turn.MOST_WINDOWS, now);
    unsent = report;
    Turn turn = new Turn(backlog, report.corrections().size());
    turn.fill(asking, recent, now);
    newcomers.addAll(asking);
    Call call = new Call(now, report, turn.asks(now), backlog.notice.take(now), wanted, command);
    Flight next =
        new Flight(
            session.begin(plan.rules(), call, loop.wallTime()),
            plan,
            now,
            turn.waiters(),
            watchers);
    watchers = new ArrayList<>();
    command = Call.Command.NONE;
    unsent = null;
    flight = next;
    send(next, now);
  }

  private void send(Flight sent, long now) {
    retryAt = Loop.NEVER;
    // A runner that throws has failed like any other.
    var unused =
        CompletableFuture.completedFuture(sent.exchange)
            .thenCompose(exchange -> exchange.send(shared.redis(), now))
            .whenComplete(
                (bytes, error) -> {
                  long roundTrip = loop.now() - now;
                  shared.listener().redisCalled(roundTrip, error == null);
                  mailbox.post(
                      error == null
                          ? () -> answered(sent, bytes, now, roundTrip)
                          : () -> failed(sent, error));
                });
  }

  private void answered(Flight done, byte[] bytes, long sentAt, long roundTrip) {
    flight = null;
    if (redisAway) {
      redisAway = false;
      shared.health().regained();
      startOver();
    }
    try {
      take(done, done.exchange.read(bytes, sentAt), sentAt, roundTrip);
    } finally {
      // Unless that failed, they have their answer already.
      done.watchers.forEach(watcher -> watcher.completeExceptionally(new RefusedException(FAILED)));
    }
  }

  private void take(Flight done, Reply reply, long sentAt, long roundTrip) {
    ledger.times.setLag(reply.lag());
    fallback.setPausedUntil(Math.max(reply.pausedUntil(), command.pauseUntil()));
    // Not before now: a call under the old plan writes keys with the old life.
    done.plan.prolongKeysOf(stored, shared.redis());
    stored = done.plan;
    Outlook current = Outlook.of(done.plan, reply, sentAt, roundTrip);
    if (done.plan.equals(plan)) {
      shared.health().compare(outlook, current, keys.isDryRun());
      outlook = current;
      backlog.lanes.update(reply.own(), sentAt);
    }
    // Those who were parked before this call went by a window that may have room again.
    boolean parked = backlog.hasParked();
    done.waiters().forEach(backlog::remove);
    publish();
    ledger.renewStock(reply, done.issuedAt);
    boolean stillHolds = done.plan.equals(plan) && !draining;
    if (!stillHolds) {
      ledger.giveStockBack();
    }
    for (Waiter denied : done.distribute(reply, current, ledger, loop.now())) {
      if (!stillHolds || reply.replayed()) {
        newcomers.add(denied);
      } else if (!backlog.refusedByCap(denied, current, reply.own())) {
        backlog.place(denied, current, sentAt);
      }
    }
    if (reply.freedAt() != freedAt && sentAt >= placeAnewAt) {
      freedAt = reply.freedAt();
      backlog.distrustLanesReadBefore(sentAt);
      if (parked) {
        placeAnewAt = sentAt + backlog.size() * REST_PER_PLACED_WAITER;
        startOver();
      }
    }
    View shown = new View(current, publish().inLine(), backlog.size());
    done.watchers.forEach(watcher -> watcher.complete(shown));
  }

  /** The call may have been carried out, so it is sent again until it is answered. */
  private void failed(Flight unanswered, Throwable cause) {
    retryAt = loop.now() + RETRY_GAP;
    if (redisAway) {
      shared.health().stillLost(cause);
      return;
    }
    redisAway = true;
    outlook = null;
    shared.health().lost(cause);
    unanswered.exchange.failed();
    startOver();
    newcomers.addAll(unanswered.abandon());
    watchers.addAll(unanswered.watchers);
    failWatchers(Fallback.UNREACHABLE);
  }

  private void failWatchers(Refusal cause) {
    command = command.onlyPause();
    watchers.forEach(w -> w.completeExceptionally(new RefusedException(cause)));
    watchers.clear();
  }
}
