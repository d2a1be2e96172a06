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
  private long reviewAtMicros;
  private long freedAtMicros;
  private long startOverAtMicros;
  private long trustedFromMicros;

  public Placement(WaitQueue queue) {
    this.queue = queue;
  }

  /** Places a newcomer that a recent forecast shows to have no room. False if it needs Redis. */
  public boolean placeIfFull(Waiter waiter, Forecast recent, long now) {
    List<CallerWindow> windows = queue.callers.of(waiter.cost());
    if (windows.size() < waiter.cost().windows().size()) {
      return false;
    }
    long fit = sharedFitAtMicros(waiter, recent, now);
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
    long fit = Math.max(sharedFitAtMicros(waiter, forecast, now), callerFit);
    if (fit > Math.max(now, waiter.deadlineMicros)) {
      refuseForRoom(waiter, forecast, now);
    } else if (makeRoom(waiter, Timing.duration(fit - now))) {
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
  public void hold(Waiter waiter) {
    if (makeRoom(waiter, Duration.ofSeconds(1))) {
      queue.joinLine(waiter, waiter.deadlineMicros, List.of());
    }
  }

  private long sharedFitAtMicros(Waiter waiter, Forecast forecast, long now) {
    long arrival = waiter.hasWaited ? waiter.arrivedAtMicros : Timing.NEVER;
    Amount ahead = forecast.ahead(queue.line.ahead(waiter), waiter.priority(), arrival);
    return forecast.fitAtMicros(now, waiter.priority(), ahead, waiter.cost().messages());
  }

  /** When the queue is full, the last waiter gives way to a higher priority. */
  private boolean makeRoom(Waiter waiter, Duration wait) {
    int most = waiter.cost().rules().channel().maxQueued();
    if (queue.size() < most || waiter.hasWaited) {
      return true;
    }
    Waiter loser =
        queue.waiting.descendingSet().stream()
            .filter(last -> last.state != Waiter.State.OFFERED)
            .findFirst()
            .filter(last -> last.priority().compareTo(waiter.priority()) > 0)
            .orElse(waiter);
    queue.refuse(loser, Backlog.full(most, wait));
    return !loser.equals(waiter);
  }

  /** Moves parked waiters on, and refuses those who are out of time or will be. */
  public void review(Forecast forecast, boolean recent, long now) {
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
    hopeless.forEach(waiter -> refuseForRoom(waiter, forecast, now));
  }

  /** Takes in the callers' windows that a reply shows. */
  public void read(Reply reply, long sentAtMicros) {
    queue.callers.update(reply.callers(), sentAtMicros);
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

  /** Why a waiter that has been taken out has no room. Sent again, it would be behind all. */
  private Shortfall shortfall(Waiter waiter, Forecast forecast, long now) {
    RequestCost cost = waiter.cost();
    Amount ahead = forecast.aheadOfNewcomer(queue.inLine(), waiter.priority());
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
