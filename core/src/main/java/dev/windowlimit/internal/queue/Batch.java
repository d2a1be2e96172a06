package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.permit.Ledger;
import dev.windowlimit.internal.redis.Call;
import dev.windowlimit.internal.redis.Reply;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Quota;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The waiters that one call to Redis decides, in their order of service. Limiter thread. */
public final class Batch {

  /** A call holds Redis up for a few milliseconds at most, unless one request is larger. */
  public static final int MOST_WINDOWS = 1000;

  public static final int MOST_WAITERS = 500;

  /** So many windows ride on any call, as corrections or as asks beside a full load of those. */
  private static final int FEW_WINDOWS = 100;

  /** So many more are asked for than the slots that were free, since some may be by now. */
  private static final int FEW_SLOTS = 32;

  private final WaitQueue queue;
  private final boolean correctionsPileUp;
  private final List<Waiter> waiters = new ArrayList<>();

  /** As they were asked for. They outlive the waiters' stay in the batch. */
  private final List<RequestCost> costs = new ArrayList<>();

  private int windows;

  /** The first in line that is not in this call. Nobody behind it may be granted. */
  private @Nullable Waiter leftOut;

  public Batch(WaitQueue queue, int corrections) {
    this.queue = queue;
    this.correctionsPileUp = corrections >= MOST_WINDOWS;
    this.windows =
        corrections > FEW_WINDOWS ? Math.min(corrections, MOST_WINDOWS - FEW_WINDOWS) : 0;
  }

  /**
   * Takes those in line who may fit by now (with no forecast to go by, any may), and newcomers.
   * Newcomers for whom the call has no room are put back.
   */
  public List<Call.Ask> fill(List<Waiter> arrived, @Nullable Forecast forecast, long now) {
    arrived.forEach(queue::suggestTurn);
    arrived.sort(ServiceOrder.FIRST_TO_LAST);
    Queue<Waiter> newcomers = new ArrayDeque<>(arrived);
    if (takeLine(newcomers, forecast, now)) {
      takeAll(newcomers, null);
    }
    newcomers.forEach(queue::passOver);
    // Gateways take turns in stretches, since each change between them costs a call.
    long stretch = forecast == null ? 0 : forecast.rules().messagesIn(Timing.ORDER_SLACK_MICROS);
    List<Call.Ask> asks = new ArrayList<>(waiters.size());
    Waiter opener = null;
    long left = 0;
    for (Waiter waiter : waiters) {
      if (opener == null || left <= 0 || opener.priority() != waiter.priority()) {
        opener = waiter;
        left = stretch;
      }
      left -= waiter.cost().messages();
      // With no recent reply, a new turn may be from long ago, and must not pass anybody.
      boolean stale = forecast == null && !waiter.hasTurn;
      asks.add(askFor(waiter, stale ? Double.MAX_VALUE : opener.turn, now));
    }
    return asks;
  }

  /** Returns whether the call has room left. */
  private boolean takeLine(Queue<Waiter> newcomers, @Nullable Forecast forecast, long now) {
    Amount here = Amount.ZERO;
    for (Priority priority : Priority.values()) {
      for (Waiter waiter : queue.line.tier(priority)) {
        boolean due =
            forecast == null
                || (here.requests() < forecast.freeSlots() + FEW_SLOTS
                    && forecast.fitAtMicros(waiter, here, now) <= now);
        if (!due || !takeAll(newcomers, waiter) || !take(waiter)) {
          leftOut = waiter;
          return !due;
        }
        here = here.plus(waiter.cost().amount());
      }
    }
    return true;
  }

  /** Takes the newcomers who go before a waiter, and returns whether all had room. */
  private boolean takeAll(Queue<Waiter> newcomers, @Nullable Waiter before) {
    for (Waiter next = newcomers.peek(); next != null; next = newcomers.peek()) {
      if (before != null && ServiceOrder.isBefore(before, next)) {
        break;
      }
      if (!take(next)) {
        return false;
      }
      newcomers.remove();
    }
    return true;
  }

  private boolean take(Waiter waiter) {
    int more = waiter.cost().windows().size();
    boolean over = waiters.size() >= MOST_WAITERS || (windows > 0 && windows + more > MOST_WINDOWS);
    // A large request is passed over once, or a trickle of urgent ones would keep it out of every
    // call. It does wait for corrections, which it could make faster than calls carry them.
    waiter.passedOver = over && (!waiter.passedOver || correctionsPileUp);
    if (waiter.passedOver) {
      return false;
    }
    queue.offer(waiter);
    waiters.add(waiter);
    costs.add(waiter.cost());
    windows += more;
    return true;
  }

  private Call.Ask askFor(Waiter waiter, double claim, long now) {
    List<CallerWindow> known = queue.callers.of(waiter.cost());
    boolean inLine = waiter.state == Waiter.State.OFFERED;
    boolean behind = leftOut != null && ServiceOrder.isBefore(leftOut, waiter);
    for (CallerWindow window : known) {
      Waiter first = window.parked.first();
      behind |= first != null && ServiceOrder.isBefore(first, waiter);
    }
    return new Call.Ask(
        waiter.priority(),
        waiter.arrivedAtMicros,
        waiter.cost().messages(),
        waiter.cost().windows(),
        inLine || !behind,
        inLine || waiter.deadlineMicros > now,
        inLine,
        !known.isEmpty(),
        waiter.turn,
        claim);
  }

  /** The per windows that the call touches. */
  public int windows() {
    return windows;
  }

  /** The call has been answered, so its waiters leave the line. */
  public void takeOut() {
    waiters.forEach(queue::takeOut);
  }

  /** Puts the waiters back. Whatever the call turns out to have granted them is returned. */
  public void release() {
    takeOut();
    waiters.forEach(queue::putBack);
    waiters.clear();
  }

  /**
   * Books a reply's permits, and hands over the waiters who got none and are still there. The
   * permits go out with {@link WaitQueue#deliverGrants}.
   */
  public void distribute(
      Reply reply,
      Forecast forecast,
      Ledger ledger,
      long issuedAtMicros,
      long now,
      BiConsumer<Waiter, Reply.Denied> denied) {
    for (int i = 0; i < costs.size(); i++) {
      RequestCost cost = costs.get(i);
      if (!(reply.verdicts().get(i) instanceof Reply.Granted(var tightest))) {
        continue;
      }
      if (waiters.isEmpty()) {
        ledger.book(cost, reply, issuedAtMicros, now, () -> null).abandon();
      } else {
        Priority priority = waiters.get(i).priority();
        Supplier<@Nullable Quota> quota = () -> forecast.quota(cost, priority, tightest);
        queue.grantSoon(waiters.get(i), ledger.book(cost, reply, issuedAtMicros, now, quota));
      }
    }
    for (int i = 0; i < waiters.size(); i++) {
      if (reply.verdicts().get(i) instanceof Reply.Denied denial && !waiters.get(i).isGone()) {
        denied.accept(waiters.get(i), denial);
      }
    }
  }
}
