package dev.windowlimit.internal.permit;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Rate;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * What a channel's routes with a local rate have sent while Redis was away. They send to one
 * provider, so each rate is held against all of it. Any thread settles; the limiter thread does the
 * rest.
 */
public final class LocalWindows {

  private record Entry(long atMicros, long messages) {}

  private record Settled(long messages, boolean sent, long countsAtMicros) {}

  /** The sends within one length of window, with times rounded up like the script's. */
  private static final class Log {
    private final ArrayDeque<Entry> entries = new ArrayDeque<>();
    private final long windowMicros;
    private long used;

    Log(long windowMicros) {
      this.windowMicros = windowMicros;
    }

    void add(long atMicros, long messages) {
      long tick = Math.max(1, windowMicros / 1000);
      Entry entry = new Entry((atMicros / tick + 1) * tick, messages);
      if (!entries.isEmpty() && entries.getLast().atMicros() >= entry.atMicros()) {
        Entry last = entries.removeLast();
        entry = new Entry(last.atMicros(), last.messages() + messages);
      }
      entries.addLast(entry);
      used += messages;
      // Also here, or the log of a rate that is no longer asked about would grow.
      dropUpTo(atMicros - 2 * windowMicros - Timing.LINGER_MICROS);
    }

    void dropUpTo(long cutoff) {
      while (!entries.isEmpty() && entries.getFirst().atMicros() <= cutoff) {
        used -= entries.removeFirst().messages();
      }
    }
  }

  private final LimiterClock clock;
  private final SendTimes times;
  private final Queue<Settled> settled = new ConcurrentLinkedQueue<>();
  private final Map<Duration, Log> logs = new HashMap<>();
  private long inFlight;

  public LocalWindows(LimiterClock clock, SendTimes times) {
    this.clock = clock;
    this.times = times;
  }

  /** A permit that counts against the local rates. */
  public Permit take(RequestCost cost, long now) {
    inFlight += cost.messages();
    return new Permit(times, this::settle, cost, now, () -> null);
  }

  /** A permit that counts against nothing. */
  public Permit takeUncounted(RequestCost cost, long now) {
    return new Permit(times, (free, sent) -> {}, cost, now, () -> null);
  }

  private void settle(RequestCost cost, boolean sent) {
    settled.add(new Settled(cost.messages(), sent, clock.nowMicros() - times.lagMicros()));
  }

  /** The earliest time at which the rate has room for a cost that is not above its n. */
  public long fitAtMicros(Rate rate, RequestCost cost, long now) {
    Log log = logOf(rate.window());
    for (Settled next = settled.poll(); next != null; next = settled.poll()) {
      inFlight -= next.messages();
      if (next.sent()) {
        for (Log each : logs.values()) {
          each.add(next.countsAtMicros(), next.messages());
        }
      }
    }
    long span = log.windowMicros + Timing.micros(cost.rules().channel().fixedMargin());
    log.dropUpTo(now - span);
    long mustLeave = log.used + inFlight + cost.messages() - rate.limit();
    long fit = now;
    for (Entry entry : log.entries) {
      if (mustLeave <= 0) {
        break;
      }
      mustLeave -= entry.messages();
      fit = entry.atMicros() + span;
    }
    return mustLeave > 0 ? now + span : fit;
  }

  /** A length that is new starts with what the longest one so far remembers. */
  private Log logOf(Duration window) {
    Log log = logs.get(window);
    if (log == null) {
      Log started = new Log(Timing.micros(window));
      logs.values().stream()
          .max(Comparator.comparingLong(known -> known.windowMicros))
          .ifPresent(known -> known.entries.forEach(e -> started.add(e.atMicros(), e.messages())));
      logs.put(window, started);
      return started;
    }
    return log;
  }
}
