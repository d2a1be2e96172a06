package dev.windowlimit.admission;

import dev.windowlimit.policy.Amount;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.redis.Occupancy;
import dev.windowlimit.redis.OwnWindow;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One gateway's waiters on a channel, and the rules of waiting.
 *
 * <p>A waiter is either in the line for the shared windows, or parked in the lane of an own window
 * that has no room for it. Only the line is offered to Redis and shown to other gateways, so a
 * parked waiter holds up nobody outside its lane.
 */
final class Backlog {

  /**
   * A request that only another gateway's stock stands in the way of may wait this long for the
   * stock to come back, even with no max-wait. Refusing it would leave the limit unused.
   */
  private static final long STOCK_RETURN = 200 * Loop.MILLISECOND;

  final Line line = new Line();
  final Lanes lanes = new Lanes();
  final Notice notice = new Notice(line);
  private final TreeSet<Waiter> byOrder = new TreeSet<>(Waiter.ORDER_OF_SERVICE);
  private final TreeSet<Waiter> byExpiry =
      new TreeSet<>(
          Comparator.<Waiter>comparingLong(w -> w.expiresAt).thenComparingLong(w -> w.number));

  private long lanesTrustedFrom;

  /** Room has been given back, so a newcomer is not placed by an older reading of its window. */
  void distrustLanesReadBefore(long time) {
    lanesTrustedFrom = time;
  }

  int size() {
    return byOrder.size();
  }

  boolean hasParked() {
    return size() > line.totals().atOrAbove(Priority.LOW).requests();
  }

  List<Waiter> all() {
    return new ArrayList<>(byOrder);
  }

  /**
   * Queues or refuses a newcomer that has no room now, if all its windows have been read lately.
   * Returns false if it needs Redis.
   */
  boolean placeByOutlook(Waiter waiter, Outlook outlook, long now) {
    List<Lane> own = lanes.of(waiter.charge);
    if (own.size() < waiter.charge.windows().size()) {
      return false;
    }
    long fit = fitAt(waiter, outlook, now);
    for (Lane lane : own) {
      if (now >= lane.readAt + Outlook.LIFE || lane.readAt < lanesTrustedFrom) {
        return false;
      }
      fit = Math.max(fit, lane.fitAt(waiter, now));
    }
    if (fit > now) {
      place(waiter, outlook, now);
    }
    return fit > now;
  }

  /** Whether one of the newcomer's lanes has somebody parked who goes before it. */
  boolean isBehindParked(Waiter waiter) {
    for (Lane lane : lanes.of(waiter.charge)) {
      Waiter first = lane.parked.first();
      if (first != null && first.isBefore(waiter)) {
        return true;
      }
    }
    return false;
  }

  /** The earliest time at which the shared windows have room for a waiter that is not queued. */
  private long fitAt(Waiter waiter, Outlook outlook, long now) {
    return outlook.fitAt(now, waiter.priority(), ahead(waiter, outlook), waiter.charge.messages());
  }

  private Amount ahead(Waiter waiter, Outlook outlook) {
    long arrival = waiter.delayed ? waiter.arrival : Outlook.LAST;
    return outlook.ahead(line.ahead(waiter), waiter.priority(), arrival);
  }

  /** Refuses a request that has a recipient over a cap, and returns whether it did. */
  boolean refusedByCap(Waiter waiter, Outlook outlook, Map<String, Occupancy> own) {
    if (waiter.charge.caps().isEmpty()) {
      return false;
    }
    long now = outlook.asOf();
    List<Integer> positions = waiter.charge.positions(w -> capFitAt(waiter, w, own, now) > now);
    if (positions.isEmpty()) {
      return false;
    }
    Shortfall shortfall = shortfall(waiter, outlook, now);
    shortfall.overCap(positions);
    for (OwnWindow window : waiter.charge.windows()) {
      Occupancy occupancy = own.get(window.key());
      if (occupancy != null && !window.isQueueable()) {
        shortfall.add(occupancy, 0, window.cost(), capFitAt(waiter, window, own, now));
      }
    }
    waiter.refuse(shortfall.toRefusal());
    return true;
  }

  private static long capFitAt(
      Waiter waiter, OwnWindow window, Map<String, Occupancy> own, long now) {
    Occupancy occupancy = window.isQueueable() ? null : own.get(window.key());
    return occupancy == null ? now : occupancy.fitAt(now, waiter.priority(), 0, window.cost());
  }

  /** Queues a waiter that got no permit, or refuses it if it cannot get one in time. */
  void place(Waiter waiter, Outlook outlook, long now) {
    long fit = fitAt(waiter, outlook, now);
    List<Lane> own = lanes.of(waiter.charge);
    Lane blocker = null;
    long blockedUntil = now;
    for (Lane lane : own) {
      long laneFit = lane.fitAt(waiter, now);
      if (laneFit > blockedUntil) {
        blocker = lane;
        blockedUntil = laneFit;
      }
    }
    fit = Math.max(fit, blockedUntil);
    if (fit > Math.max(now, waiter.deadline)) {
      waiter.refuse(shortfall(waiter, outlook, now).toRefusal());
    } else if (makeRoom(waiter, outlook.plan(), Loop.between(now, fit))) {
      enter(
          waiter,
          fit > now ? waiter.deadline : Math.max(waiter.deadline, waiter.arrival + STOCK_RETURN));
      if (blocker == null) {
        joinLine(waiter, own);
      } else {
        waiter.parkedIn = blocker;
        blocker.parked.add(waiter);
        lanes.setDue(blocker, Math.min(blocker.dueAt, blockedUntil));
      }
    }
  }

  /** Queues a waiter while nothing is known of the windows. */
  void hold(Waiter waiter, Plan plan) {
    if (makeRoom(waiter, plan, Duration.ofSeconds(1))) {
      enter(waiter, waiter.deadline);
      joinLine(waiter, List.of());
    }
  }

  /** When the queue is full, the last waiter gives way to a higher priority. */
  private boolean makeRoom(Waiter waiter, Plan plan, Duration wait) {
    int most = plan.channel().maxQueued();
    if (size() < most || waiter.delayed) {
      return true;
    }
    Refusal full =
        Refusal.temporary(
            Refusal.Reason.REDUCED_CAPACITY,
            "The queue is full: max-queued is " + most + ".",
            wait);
    for (Waiter last : byOrder.descendingSet()) {
      if (last.priority().compareTo(waiter.priority()) <= 0) {
        break;
      }
      if (!last.asked) {
        remove(last);
        last.refuse(full);
        return true;
      }
    }
    waiter.refuse(full);
    return false;
  }

  private void enter(Waiter waiter, long expiresAt) {
    waiter.queued = true;
    waiter.expiresAt = expiresAt;
    byOrder.add(waiter);
    byExpiry.add(waiter);
  }

  private void joinLine(Waiter waiter, List<Lane> claims) {
    waiter.claims = claims;
    claims.forEach(lane -> lane.claimed = lane.claimed.plus(waiter));
    notice.joining(waiter);
    waiter.delayed = true;
    line.add(waiter);
  }

  void remove(Waiter waiter) {
    if (!waiter.queued) {
      return;
    }
    waiter.queued = false;
    byOrder.remove(waiter);
    byExpiry.remove(waiter);
    Lane parkedIn = waiter.parkedIn;
    if (parkedIn != null) {
      waiter.parkedIn = null;
      waiter.delayed = true;
      parkedIn.parked.remove(waiter);
      lanes.setDue(parkedIn, 0);
      return;
    }
    line.remove(waiter);
    notice.left();
    for (Lane lane : waiter.claims) {
      lane.claimed = lane.claimed.minus(waiter);
      lanes.setDue(lane, 0);
    }
    waiter.claims = List.of();
  }

  /** Moves parked waiters on whose own window now has room. */
  void advanceLanes(Outlook outlook, long now) {
    for (Lane lane = lanes.firstDue(now); lane != null; lane = lanes.firstDue(now)) {
      Waiter first = lane.parked.first();
      long fit = first == null ? now : lane.fitAt(first, now);
      if (first == null) {
        lanes.rest(lane, now);
      } else if (fit > now) {
        lanes.setDue(lane, fit);
      } else {
        remove(first);
        place(first, outlook, now);
      }
    }
  }

  /** Hands over each waiter whose time ends by {@code until}, unless Redis is deciding it. */
  void expire(long until, Consumer<Waiter> refuser) {
    for (Waiter next = nextToExpire();
        next != null && next.expiresAt <= until;
        next = nextToExpire()) {
      remove(next);
      refuser.accept(next);
    }
  }

  long nextExpiry() {
    Waiter next = nextToExpire();
    return next == null ? Loop.NEVER : next.expiresAt;
  }

  private @Nullable Waiter nextToExpire() {
    for (Waiter waiter : byExpiry) {
      if (!waiter.asked) {
        return waiter;
      }
    }
    return null;
  }

  /** Refuses those in line whom a higher priority, or a lower rate, has pushed past their time. */
  void refuseHopeless(Outlook outlook, long now) {
    List<Waiter> hopeless = new ArrayList<>();
    Amount here = Amount.ZERO;
    for (Priority priority : Priority.values()) {
      for (Waiter waiter : line.tier(priority)) {
        long fit = Turn.fitAt(waiter, here, outlook, now);
        if (fit > Math.max(now, waiter.expiresAt) && !waiter.asked) {
          hopeless.add(waiter);
        } else {
          here = here.plus(waiter.charge.amount());
        }
      }
    }
    hopeless.forEach(this::remove);
    hopeless.forEach(waiter -> waiter.refuse(shortfall(waiter, outlook, now).toRefusal()));
  }

  /** Why a waiter that is not queued has no room. Sent again, it would be behind all that wait. */
  Shortfall shortfall(Waiter waiter, Outlook outlook, long now) {
    Priority priority = waiter.priority();
    Amount ahead = outlook.ahead(line.totals().atOrAbove(priority), priority, Outlook.LAST);
    Shortfall shortfall =
        new Shortfall(outlook, waiter.charge, priority, ahead, now, waiter.deadline);
    for (Lane lane : lanes.of(waiter.charge)) {
      long cost = lane.window.rule().cost(waiter.charge.messages());
      shortfall.add(lane.window, lane.ahead(waiter), cost, lane.fitAt(waiter, now));
    }
    return shortfall;
  }
}
