package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.permit.Ledger;
import dev.windowlimit.internal.queue.Forecast;
import dev.windowlimit.internal.queue.WaitQueue;
import dev.windowlimit.internal.queue.Waiter;

/** Works out when a channel's next call is due, if no newcomer needs one sooner. */
final class CallSchedule {

  private static final long SHORTEST_GAP_MICROS = 2000;

  private CallSchedule() {}

  static long nextCallAtMicros(Forecast forecast, Ledger ledger, WaitQueue queue, long now) {
    Waiter first = queue.firstInLine();
    long gap =
        Math.min(queue.summary.delayMicros(), reportGapMicros(forecast, ledger, first == null));
    if (queue.hasParked()) {
      // Only a reply tells of a reset, or of room that another gateway has given back.
      gap = Math.min(gap, Timing.FORECAST_LIFE_MICROS);
    }
    long dueAt = gap == Timing.NEVER ? Timing.NEVER : forecast.asOfMicros() + gap;
    if (first != null) {
      long fit = forecast.fitAtMicros(first, Amount.ZERO, now);
      dueAt = Math.min(dueAt, Math.max(fit, slotAtMicros(forecast)));
    }
    return Math.max(dueAt, forecast.asOfMicros() + SHORTEST_GAP_MICROS);
  }

  /** A slot that this gateway frees is news, which makes a call by itself. */
  private static long slotAtMicros(Forecast forecast) {
    if (forecast.freeSlots() > 0) {
      return 0;
    }
    return forecast.slots().elsewhere() == 0
        ? Timing.NEVER
        : forecast.asOfMicros() + Timing.SLOT_POLL_MICROS;
  }

  private static long reportGapMicros(Forecast forecast, Ledger ledger, boolean lineIsEmpty) {
    if (!ledger.holdsAny()) {
      return Timing.NEVER;
    }
    if (ledger.hasUrgentNews() || ledger.prefetched.isLow()) {
      return 0;
    }
    long gap =
        ledger.prefetched.amount().isZero()
            ? Timing.LEASE_RENEWAL_MICROS
            : Timing.REPORT_GAP_MICROS - 2 * forecast.roundTripMicros();
    if (!ledger.hasSendsOrElseWake()) {
      return gap;
    }
    // A send ages only from its report on, so a late report costs room when room is short.
    long harmless =
        Math.min(Timing.REPORT_GAP_MICROS, forecast.rules().shortestWindowMicros() / 10);
    return forecast.isRoomy() && lineIsEmpty ? Math.min(gap, harmless) : 0;
  }
}
