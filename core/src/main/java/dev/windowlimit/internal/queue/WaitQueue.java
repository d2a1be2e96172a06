package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Sharing;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.queue.Waiter.State;
import dev.windowlimit.internal.redis.QueueSummary;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * All undecided requests of one channel on this gateway. It alone changes a waiter's state, and
 * keeps its lists in step with that. It knows no reasons: its users say who moves. Limiter thread.
 */
public final class WaitQueue {

  final WaiterList line = new WaiterList();
  final CallerWindows callers = new CallerWindows();
  public final Headroom headroom = new Headroom();
  public final SummaryWriter summary = new SummaryWriter(line, headroom);
  private final Set<Waiter> undecided = new HashSet<>();
  private final Backlog<Waiter> newcomers = new Backlog<>(ServiceOrder.BY_ARRIVAL, 0);

  private final Queue<Runnable> grants = new ArrayDeque<>();

  /** Those that are parked, in line or offered. */
  final NavigableSet<Waiter> waiting = new TreeSet<>(ServiceOrder.FIRST_TO_LAST);

  /** Those that are parked or in line. */
  private final NavigableSet<Waiter> byExpiry =
      new TreeSet<>(
          Comparator.<Waiter>comparingLong(w -> w.expiresAtMicros).thenComparingLong(w -> w.place));

  private ServiceOrder order = new ServiceOrder() {};
  private long arrivals;

  /** Whether turns matter, since somebody waits on this gateway or on another. */
  private boolean contended;

  /** Sets the order of service, in which all get their turns anew. */
  public void shareBy(@Nullable Sharing wanted, ToLongFunction<String> callerIds) {
    startOver();
    for (Waiter waiter : undecided) {
      waiter.hasTurn = false;
      waiter.turn = 0;
    }
    order = wanted == null ? new ServiceOrder() {} : new FairOrder(wanted, callerIds);
  }

  /** Takes in what a reply shows of the other gateways' queues. */
  public void learn(List<QueueSummary> others, long now) {
    contended = size() > 0 || !others.isEmpty();
    order.learn(others, size() > 0);
    others.forEach(other -> headroom.learn(other.refusedSizes(), now));
  }

  /** What the other gateways are told with the call that is about to be made. */
  public @Nullable QueueSummary takeSummary(long now) {
    return summary.take(order, now);
  }

  /** Gives a waiter that is in no list the turn that it would get now, unless it has one. */
  void suggestTurn(Waiter waiter) {
    if (!waiter.hasTurn) {
      waiter.turn = order.turnFor(waiter);
    }
  }

  /** Makes a waiter that is in no list stand for the same request, sent again now. */
  void sendToBack(Waiter waiter) {
    endTurn(waiter, false);
    waiter.place = arrivals++;
    suggestTurn(waiter);
  }

  private void takeTurn(Waiter waiter) {
    if (!waiter.hasTurn) {
      suggestTurn(waiter);
      waiter.hasTurn = true;
      order.took(waiter);
    }
  }

  private void endTurn(Waiter waiter, boolean served) {
    if (waiter.hasTurn) {
      waiter.hasTurn = false;
      order.left(waiter, served);
    }
  }

  public void add(Waiter waiter) {
    // Its caller may have left before it came.
    if (waiter.state == State.NEW) {
      waiter.place = arrivals++;
      undecided.add(waiter);
      order.came(waiter);
      newcomers.add(waiter);
    }
  }

  /** Takes out the first new waiter, if there is one. */
  public @Nullable Waiter takeNew() {
    Waiter next = newcomers.take();
    if (next != null) {
      next.state = State.CHECKING;
    }
    return next;
  }

  /** Has a waiter that was taken out looked at again. */
  public void putBack(Waiter waiter) {
    if (waiter.state == State.CHECKING) {
      waiter.state = State.NEW;
      newcomers.add(waiter);
    }
  }

  /** Puts back a newcomer for whom a call had no room. */
  void passOver(Waiter waiter) {
    waiter.state = State.NEW;
    newcomers.passOver(waiter);
  }

  /** A call has begun. Refuses those that it left behind, if calls cannot keep up with them. */
  public void called(long now, int maxQueued) {
    newcomers.turn(now, maxQueued, size(), this::refuse);
  }

  /** The first new waiter, if they have so many per windows between them. */
  public @Nullable Entrant firstNewIfAtLeast(int windows) {
    return newcomers.windows() >= windows ? newcomers.first() : null;
  }

  /** Has all looked at again, since what placed them no longer holds. A call keeps its own. */
  public void startOver() {
    for (Waiter waiter : waiting()) {
      boolean inCall = waiter.state == State.OFFERED;
      takeOut(waiter);
      if (!inCall) {
        putBack(waiter);
      }
    }
    callers.clear();
  }

  void park(Waiter waiter, long expiresAtMicros, CallerWindow full, long untilMicros) {
    enter(waiter, State.PARKED, expiresAtMicros, List.of(full));
    full.parked.add(waiter);
    callers.setDue(full, Math.min(full.dueAtMicros, untilMicros));
  }

  void joinLine(Waiter waiter, long expiresAtMicros, List<CallerWindow> claims) {
    summary.joining(waiter);
    enter(waiter, State.IN_LINE, expiresAtMicros, claims);
    claims.forEach(window -> window.claimed = window.claimed.plus(waiter));
    line.add(waiter);
  }

  private void enter(Waiter waiter, State state, long expiresAtMicros, List<CallerWindow> windows) {
    takeTurn(waiter);
    waiter.state = state;
    waiter.hasWaited = true;
    waiter.expiresAtMicros = expiresAtMicros;
    waiter.callerKeys = windows.isEmpty() ? List.of() : windows.stream().map(w -> w.key).toList();
    waiting.add(waiter);
    byExpiry.add(waiter);
  }

  void offer(Waiter waiter) {
    if (waiter.state == State.IN_LINE) {
      waiter.state = State.OFFERED;
      byExpiry.remove(waiter);
    }
  }

  /** Takes a waiter out of the line or from its caller's window, if it is there. */
  void takeOut(Waiter waiter) {
    boolean parked = waiter.state == State.PARKED;
    if (!parked && waiter.state != State.IN_LINE && waiter.state != State.OFFERED) {
      return;
    }
    waiter.state = State.CHECKING;
    waiting.remove(waiter);
    byExpiry.remove(waiter);
    if (!parked) {
      line.remove(waiter);
      summary.left();
    }
    for (History key : waiter.callerKeys) {
      CallerWindow window = callers.get(key);
      if (parked) {
        window.parked.remove(waiter);
      } else {
        window.claimed = window.claimed.minus(waiter);
      }
      callers.setDue(window, 0);
    }
  }

  /** Behind the permits that are held back, which were granted first. */
  public void grant(Waiter waiter, Permit permit) {
    grantSoon(waiter, permit);
    deliverGrants();
  }

  /** Decides a waiter, and holds its permit back for {@link #deliverGrants}. */
  void grantSoon(Waiter waiter, Permit permit) {
    dropAsServed(waiter);
    grants.add(() -> waiter.deliver(permit));
  }

  private void dropAsServed(Waiter waiter) {
    takeOut(waiter);
    if (contended) {
      takeTurn(waiter);
    }
    endTurn(waiter, true);
    drop(waiter);
  }

  public void deliverGrants() {
    for (Runnable next; (next = grants.poll()) != null; ) {
      next.run();
    }
  }

  public void refuse(Waiter waiter, Refusal refusal) {
    drop(waiter);
    waiter.deliver(new Decision.Refused(refusal));
  }

  /** Forgets a waiter. One that is new stays among the newcomers, and is skipped in its turn. */
  public void drop(Waiter waiter) {
    takeOut(waiter);
    endTurn(waiter, false);
    waiter.state = State.DONE;
    undecided.remove(waiter);
  }

  /** After a failure. It relies on no list that the failure may have left half changed. */
  public void refuseAll(Refusal refusal) {
    deliverGrants();
    newcomers.clear();
    waiting.clear();
    byExpiry.clear();
    line.clear();
    callers.clear();
    undecided.forEach(waiter -> waiter.state = State.DONE);
    List.copyOf(undecided).forEach(waiter -> refuse(waiter, refusal));
  }

  /** Takes out a waiter whose time ends by then, if there is one. */
  public @Nullable Waiter takeExpired(long byMicros) {
    Waiter next = nextExpiryMicros() <= byMicros ? byExpiry.first() : null;
    if (next != null) {
      takeOut(next);
    }
    return next;
  }

  private long nextExpiryMicros() {
    return byExpiry.isEmpty() ? Timing.NEVER : byExpiry.first().expiresAtMicros;
  }

  /** When a waiter's time next ends, or a caller's window next needs a look. */
  public long nextDueAtMicros() {
    return Math.min(nextExpiryMicros(), callers.nextDueAtMicros());
  }

  /** A copy of those that are parked, in line or offered, in their order. */
  public List<Waiter> waiting() {
    return List.copyOf(waiting);
  }

  /** Those that wait for room. */
  public int size() {
    return waiting.size();
  }

  /** Those that wait for room or for a call. */
  public int sizeWithNew() {
    return size() + newcomers.size();
  }

  public Totals inLine() {
    return line.totals();
  }

  public @Nullable Waiter firstInLine() {
    return line.first();
  }

  public boolean hasParked() {
    return size() > line.totals().atOrAbove(Priority.LOW).requests();
  }
}
