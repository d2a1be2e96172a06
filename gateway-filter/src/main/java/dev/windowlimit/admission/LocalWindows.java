package dev.windowlimit.admission;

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
 * provider, so each rate is held against all of it. Any thread settles; the rest is the loop's.
 */
final class LocalWindows implements Permit.Account {

  private record Entry(long at, long messages) {}

  private record Settled(long messages, boolean sent, long countsAt) {}

  /** The sends within one length of window, with times rounded up like the script's. */
  private static final class Log {
    private final ArrayDeque<Entry> entries = new ArrayDeque<>();
    private final long window;
    private long used;

    Log(long window) {
      this.window = window;
    }

    void add(long at, long messages) {
      long tick = Math.max(1, window / 1000);
      Entry entry = new Entry((at / tick + 1) * tick, messages);
      if (!entries.isEmpty() && entries.getLast().at() >= entry.at()) {
        Entry last = entries.removeLast();
        entry = new Entry(last.at(), last.messages() + messages);
      }
      entries.addLast(entry);
      used += messages;
      // Also here, or the log of a rate that is no longer asked about would grow.
      dropUpTo(at - 2 * window - Loop.micros(Duration.ofMinutes(1)));
    }

    void dropUpTo(long cutoff) {
      while (!entries.isEmpty() && entries.getFirst().at() <= cutoff) {
        used -= entries.removeFirst().messages();
      }
    }
  }

  private final Loop loop;
  private final SendTimes times;
  private final Queue<Settled> settled = new ConcurrentLinkedQueue<>();
  private final Map<Duration, Log> logs = new HashMap<>();
  private long inFlight;

  LocalWindows(Loop loop, SendTimes times) {
    this.loop = loop;
    this.times = times;
  }

  @Override
  public void settle(Charge charge, boolean sent) {
    settled.add(new Settled(charge.messages(), sent, loop.now() - times.lag()));
  }

  void take(Charge charge) {
    inFlight += charge.messages();
  }

  /** The earliest time at which the rate has room for a charge that is not above its n. */
  long fitAt(Rate rate, Charge charge, long now) {
    Log log = logOf(rate.window());
    for (Settled next = settled.poll(); next != null; next = settled.poll()) {
      inFlight -= next.messages();
      if (next.sent()) {
        for (Log each : logs.values()) {
          each.add(next.countsAt(), next.messages());
        }
      }
    }
    long span = log.window + Loop.micros(charge.plan().channel().fixedMargin());
    log.dropUpTo(now - span);
    long mustLeave = log.used + inFlight + charge.messages() - rate.limit();
    long fit = now;
    for (Entry entry : log.entries) {
      if (mustLeave <= 0) {
        break;
      }
      mustLeave -= entry.messages();
      fit = entry.at() + span;
    }
    return mustLeave > 0 ? now + span : fit;
  }

  /** A length that is new starts with what the longest one so far remembers. */
  private Log logOf(Duration window) {
    Log log = logs.get(window);
    if (log == null) {
      Log started = new Log(Loop.micros(window));
      logs.values().stream()
          .max(Comparator.comparingLong(known -> known.window))
          .ifPresent(known -> known.entries.forEach(e -> started.add(e.at(), e.messages())));
      logs.put(window, started);
      return started;
    }
    return log;
  }
}
