package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.Occupancy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The windows of callers that have had to wait or been refused. Limiter thread. */
final class CallerWindows {

  private final Map<History, CallerWindow> byKey = new HashMap<>();
  private final TreeSet<CallerWindow> byDueTime =
      new TreeSet<>(
          Comparator.<CallerWindow>comparingLong(caller -> caller.dueAtMicros)
              .thenComparing(c -> c.key));

  /** Takes in what a reply showed of callers' windows. */
  void update(Map<History, Occupancy> windows, long readAtMicros) {
    windows.forEach((key, window) -> {
      CallerWindow caller = byKey.computeIfAbsent(key, _ -> new CallerWindow(key, window));
      caller.occupancy = window;
      caller.readAtMicros = readAtMicros;
      setDue(caller, readAtMicros);
    });
  }

  /** Those of a request's windows that are known. */
  List<CallerWindow> of(RequestCost cost) {
    if (byKey.isEmpty()) {
      return List.of();
    }
    List<CallerWindow> known = new ArrayList<>(1);
    for (PerWindow window : cost.windows()) {
      if (!window.isQueueable()) {
        break;
      }
      CallerWindow caller = byKey.get(window.history());
      if (caller != null) {
        known.add(caller);
      }
    }
    return List.copyOf(known);
  }

  /** A window stays for as long as anybody is parked at it or has a claim on it. */
  CallerWindow get(History key) {
    return Objects.requireNonNull(byKey.get(key));
  }

  void setDue(CallerWindow caller, long atMicros) {
    byDueTime.remove(caller);
    caller.dueAtMicros = atMicros;
    byDueTime.add(caller);
  }

  long nextDueAtMicros() {
    return byDueTime.isEmpty() ? Timing.NEVER : byDueTime.first().dueAtMicros;
  }

  @Nullable CallerWindow firstDue(long now) {
    return nextDueAtMicros() <= now ? byDueTime.first() : null;
  }

  /**
   * For a window with nobody parked. An idle one is kept a moment, to refuse a flood without Redis.
   */
  void rest(CallerWindow caller, long now) {
    if (!caller.isIdle()) {
      setDue(caller, Timing.NEVER);
    } else if (now < caller.staleAtMicros()) {
      setDue(caller, caller.staleAtMicros());
    } else {
      byDueTime.remove(caller);
      byKey.remove(caller.key);
    }
  }

  void clear() {
    byKey.clear();
    byDueTime.clear();
  }
}
