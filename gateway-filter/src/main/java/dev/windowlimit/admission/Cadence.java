package dev.windowlimit.admission;

import dev.windowlimit.policy.Amount;

/** Works out when a channel's next call is due, if no newcomer needs one sooner. */
final class Cadence {

  private static final long SHORTEST_GAP = 2 * Loop.MILLISECOND;

  /** While the windows are roomy, sends are reported and the stock renewed this late at most. */
  private static final long LAZY_GAP = 70 * Loop.MILLISECOND;

  /** Well within the time after which the script takes a gateway for silent. */
  private static final long LEASE_RENEWAL = 400 * Loop.MILLISECOND;

  private Cadence() {}

  static long nextCallAt(Outlook outlook, Ledger ledger, Backlog backlog, long now) {
    long gap = Math.min(backlog.notice.delay(), gapForReport(outlook, ledger, backlog));
    if (backlog.hasParked()) {
      // Only a reply tells of a reset, or of room that another gateway has given back.
      gap = Math.min(gap, Outlook.LIFE);
    }
    long dueAt = gap == Loop.NEVER ? Loop.NEVER : outlook.asOf() + gap;
    Waiter first = backlog.line.first();
    if (first != null) {
      dueAt = Math.min(dueAt, Turn.fitAt(first, Amount.ZERO, outlook, now));
    }
    return Math.max(dueAt, outlook.asOf() + SHORTEST_GAP);
  }

  private static long gapForReport(Outlook outlook, Ledger ledger, Backlog backlog) {
    if (!ledger.holdsAny()) {
      return Loop.NEVER;
    }
    if (ledger.hasUrgentNews() || ledger.stock.isLow()) {
      return 0;
    }
    long gap = ledger.stock.amount().isZero() ? LEASE_RENEWAL : LAZY_GAP - 2 * outlook.roundTrip();
    if (!ledger.hasSendsOrElseWake()) {
      return gap;
    }
    // A send ages only from its report on, so a late report costs room when room is short.
    boolean roomy = outlook.isRoomy() && backlog.line.isEmpty();
    return roomy ? Math.min(gap, Math.min(LAZY_GAP, outlook.plan().shortestSpan() / 10)) : 0;
  }
}
