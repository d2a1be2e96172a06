package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.Reply;
import dev.windowlimit.policy.Priority;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The rules of waiting: who is parked, who joins the line, and who is refused. Limiter thread. */
public final class Placement {

  /** Walking the whole line is not done at every step. */
  private static final long REVIEW_GAP_MICROS = 100_000;

  /** Placing a waiter anew takes a few microseconds, and gets a small share of the time. */
  private static final long REST_PER_WAITER_MICROS = 200;

  private final WaitQueue queue;
  private final Crowding crowding;
  private long reviewAtMicros;
  private long freedAtMicros;
  private long startOverAtMicros;
  private long trustedFromMicros;

  public Placement(WaitQueue queue) {
    this.queue = queue;
    this.crowding = new Crowding(queue.waiting);
  }

  /** Places a newcomer that a recent forecast shows to have no room. False if it needs Redis. */
  public boolean placeIfFull(Waiter waiter, Forecast recent, long now) {
    List<CallerWindow> windows = queue.callers.of(waiter.cost());
    if (windows.size() < waiter.cost().windows().size()) {
      return false;
    }
    queue.suggestTurn(waiter);
    Amount ahead = sharedAhead(waiter, recent);
    long fit = recent.fitAtMicros(now, waiter.priority(), ahead, waiter.cost().messages());
    for (CallerWindow window : windows) {
      if (now >= window.staleAtMicros() || window.readAtMicros < trustedFromMicros) {
        return false;
      }
      fit = Math.max(fit, window.fitAtMicros(waiter, now));
    }
    if (fit > now) {
      place(waiter, recent, now);
    }
    return fit > now;
  }

  /** Places a waiter that the script has denied. A recipient cap refuses, and never queues. */
  public void placeDenied(Waiter waiter, Reply.Denied denial, Forecast forecast) {
    long now = forecast.asOfMicros();
    if (denial.capped().isEmpty()) {
      place(waiter, forecast, now);
      return;
    }
    Shortfall shortfall = shortfall(waiter, forecast, now);
    for (Reply.FullCap cap : denial.fullCaps()) {
      long fit = cap.window().fitAtMicros(now, waiter.priority(), 0, cap.cost());
      shortfall.add(cap.window(), 0, cap.cost(), fit);
    }
    queue.refuse(waiter, shortfall.toRefusal(waiter.cost().positions(denial.capped())));
  }

  private void place(Waiter waiter, Forecast forecast, long now) {
    queue.suggestTurn(waiter);
    List<CallerWindow> windows = queue.callers.of(waiter.cost());
    CallerWindow fullest = null;
    long callerFit = now;
    for (CallerWindow window : windows) {
      long fit = window.fitAtMicros(waiter, now);
      if (fit > callerFit) {
        fullest = window;
        callerFit = fit;
      }
    }
    Amount ahead = sharedAhead(waiter, forecast);
    long messages = waiter.cost().messages();
    long fit = Math.max(forecast.fitAtMicros(now, waiter.priority(), ahead, messages), callerFit);
    long latest = Math.max(now, waiter.deadlineMicros);
    boolean lacksSlot = waiter.deadlineMicros <= now && forecast.lacksSlot(ahead);
    boolean admitted =
        waiter.hasWaited
            || queue.headroom.admits(forecast, waiter.sender, waiter.cost(), ahead, now, latest);
    if (!admitted || fit > latest || lacksSlot) {
      refuseForRoom(waiter, forecast, now);
    } else if (makeRoom(waiter, Timing.duration(fit - now), now)) {
      // If it fits now, only another gateway's prefetched permits are in its way. Refusing it would
      // leave the limit unused, so it may wait for those even with no max-wait.
      long least = fit > now ? 0 : waiter.arrivedAtMicros + Timing.PREFETCH_WAIT_MICROS;
      long expiry = Math.max(waiter.deadlineMicros, least);
      if (fullest == null) {
        queue.joinLine(waiter, expiry, windows);
      } else {
        queue.park(waiter, expiry, fullest, callerFit);
      }
    }
  }

  /** Puts a waiter in line while nothing is known of the windows. */
  public void hold(Waiter waiter, long now) {
    if (makeRoom(waiter, Duration.ofSeconds(1), now)) {
      queue.joinLine(waiter, waiter.deadlineMicros, List.of());
    }
  }

  private Amount sharedAhead(Waiter waiter, Forecast forecast) {
    return forecast.ahead(queue.line.ahead(waiter), waiter, !waiter.hasWaited);
  }

  /** In a full queue, somebody gives way. Returns whether that is not the newcomer. */
  private boolean makeRoom(Waiter waiter, Duration wait, long now) {
    int most = waiter.cost().rules().channel().maxQueued();
    boolean full = queue.size() >= most;
    // The budget goes by routes. Before it shuts one out, that route's greediest caller gives way.
    boolean crowded = !full && Crowding.hasCaller(waiter.cost()) && waiter.crowded.getAsBoolean();
    if (waiter.hasWaited || !(full || (crowded && queue.size() > 0))) {
      return true;
    }
    Waiter loser = crowding.loser(waiter, now);
    queue.refuse(loser, full ? Backlog.full(most, wait) : Backlog.OUT_OF_BYTES);
    return !loser.equals(waiter);
  }

  /** Moves parked waiters on, and refuses those who are out of time or will be. */
  public void review(Forecast forecast, boolean recent, long now) {
    crowding.forgetIfStale(now);
    advanceParked(forecast, now);
    long hopelessUntil = Math.max(now, recent ? forecast.opensAtMicros() : 0);
    for (Waiter late; (late = queue.takeExpired(hopelessUntil)) != null; ) {
      refuseForRoom(late, forecast, now);
    }
    if (recent && now >= reviewAtMicros && !queue.line.isEmpty()) {
      reviewAtMicros = now + REVIEW_GAP_MICROS;
      refusePushedBack(forecast, now);
    }
  }

  private void advanceParked(Forecast forecast, long now) {
    for (CallerWindow window; (window = queue.callers.firstDue(now)) != null; ) {
      Waiter first = window.parked.first();
      long fit = first == null ? now : window.fitAtMicros(first, now);
      if (first == null) {
        queue.callers.rest(window, now);
      } else if (fit > now) {
        queue.callers.setDue(window, fit);
      } else {
        queue.takeOut(first);
        place(first, forecast, now);
      }
    }
  }

  /** A higher priority, or a lower rate, can push a waiter in line past its time. */
  private void refusePushedBack(Forecast forecast, long now) {
    List<Waiter> hopeless = new ArrayList<>();
    Amount here = Amount.ZERO;
    for (Priority priority : Priority.values()) {
      for (Waiter waiter : queue.line.tier(priority)) {
        long fit = forecast.fitAtMicros(waiter, here, now);
        if (fit > Math.max(now, waiter.expiresAtMicros) && waiter.state == Waiter.State.IN_LINE) {
          hopeless.add(waiter);
        } else {
          here = here.plus(waiter.cost().amount());
        }
      }
    }
    hopeless.forEach(queue::takeOut);
    // From the back, so that a caller gets all of their turns back.
    hopeless.reversed().forEach(waiter -> refuseForRoom(waiter, forecast, now));
  }

  /** Takes in the callers' windows that a reply shows. */
  public void read(Reply reply, long sentAtMicros) {
    queue.callers.update(reply.callers(), sentAtMicros);
    queue.learn(reply.otherQueues(), sentAtMicros);
  }

  /** Returns whether the parked must be placed anew, since a caller's window has got room back. */
  public boolean noteFreedRoom(Reply reply, long sentAtMicros, boolean anyParked) {
    if (reply.freedAtMicros() == freedAtMicros || sentAtMicros < startOverAtMicros) {
      return false;
    }
    freedAtMicros = reply.freedAtMicros();
    trustedFromMicros = sentAtMicros;
    startOverAtMicros = anyParked ? sentAtMicros + queue.size() * REST_PER_WAITER_MICROS : 0;
    return anyParked;
  }

  private void refuseForRoom(Waiter waiter, Forecast forecast, long now) {
    queue.refuse(waiter, shortfall(waiter, forecast, now).toRefusal(List.of()));
  }

  /** Why a waiter that has been taken out has no room. Sent again, it would get a new turn. */
  private Shortfall shortfall(Waiter waiter, Forecast forecast, long now) {
    RequestCost cost = waiter.cost();
    queue.sendToBack(waiter);
    Amount ahead = forecast.ahead(queue.line.ahead(waiter), waiter, true);
    Shortfall shortfall =
        new Shortfall(forecast, cost, waiter.priority(), ahead, now, waiter.deadlineMicros);
    for (CallerWindow window : queue.callers.of(cost)) {
      long needed = window.occupancy.rule().cost(cost.messages());
      shortfall.add(
          window.occupancy, window.ahead(waiter), needed, window.fitAtMicros(waiter, now));
    }
    return shortfall;
  }
}
