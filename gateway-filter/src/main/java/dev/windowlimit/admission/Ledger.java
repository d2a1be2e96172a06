package dev.windowlimit.admission;

import dev.windowlimit.policy.Amount;
import dev.windowlimit.redis.Call;
import dev.windowlimit.redis.OwnWindow;
import dev.windowlimit.redis.Reply;
import dev.windowlimit.redis.Rule;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

/**
 * The account of a gateway's permits: each one granted is in flight until it is reported as sent or
 * given back. Any thread settles a permit; the rest is the loop's.
 */
final class Ledger implements Permit.Account {

  /** The time over which demand is averaged. */
  private static final double DEMAND_MEMORY = 100.0 * Loop.MILLISECOND;

  final Stock stock;
  final SendTimes times;
  private final Loop loop;
  private final Runnable wake;
  private final Counter sent = new Counter();
  private final Counter returned = new Counter();
  private final Queue<Call.Correction> corrections = new ConcurrentLinkedQueue<>();
  private final ArrayDeque<Grant> openGrants = new ArrayDeque<>();
  private volatile boolean wakeOnSend;

  private Amount granted = Amount.ZERO;
  private Amount reportedSent = Amount.ZERO;
  private Amount reportedReturned = Amount.ZERO;
  private double recentMessages;
  private double recentRequests;
  private long reportedAt;

  Ledger(Loop loop, Runnable wake) {
    this.loop = loop;
    this.wake = wake;
    this.stock = new Stock(wake);
    this.times = new SendTimes(loop, wake);
  }

  @Override
  public void settle(Charge charge, boolean wasSent) {
    (wasSent ? sent : returned).add(charge.amount());
    if (!wasSent || wakeOnSend) {
      wake.run();
    }
  }

  /** Whether there are sends to report. If not, the next one wakes the loop. */
  boolean hasSendsOrElseWake() {
    // The flag goes up before the look, so that no send falls between the two.
    wakeOnSend = true;
    boolean any = !sent.sum().equals(reportedSent);
    wakeOnSend = !any;
    return any;
  }

  /** Whether there is news that may let somebody else in. */
  boolean hasUrgentNews() {
    return !returned.sum().equals(reportedReturned) || !corrections.isEmpty();
  }

  /** Whether Redis counts anything as in flight on this gateway. */
  boolean holdsAny() {
    return !granted.equals(reportedSent.plus(reportedReturned)) || !openGrants.isEmpty();
  }

  void giveStockBack() {
    returned.add(stock.withdraw());
  }

  /** Takes what has happened since the last report, with no more than so many corrections. */
  Call.Report report(int mostCorrections, long now) {
    // A permit files its corrections before it leaves its grant, so look at the grants first.
    List<Grant> settled = openGrants.stream().filter(grant -> grant.unsettled.get() == 0).toList();
    List<Call.Correction> taken = takeCorrections(mostCorrections);
    boolean complete = corrections.isEmpty();
    if (complete) {
      settled.forEach(grant -> grant.closed = true);
      openGrants.removeIf(grant -> grant.closed);
    }
    Amount sentSoFar = sent.sum();
    Amount newlySent = sentSoFar.minus(reportedSent);
    reportedSent = sentSoFar;
    reportedReturned = returned.sum();

    double kept = Math.exp((reportedAt - now) / DEMAND_MEMORY);
    recentMessages = recentMessages * kept + (double) newlySent.messages();
    recentRequests = recentRequests * kept + (double) newlySent.requests();
    reportedAt = now;
    wakeOnSend = false;
    return new Call.Report(
        newlySent,
        granted.minus(reportedSent).minus(reportedReturned),
        stock.amount(),
        taken,
        openGrants.stream().map(grant -> grant.id).toList(),
        times.takeReplies(),
        times.lagOfReport(complete));
  }

  /** Joins those to one window, since each costs the script a copy of the window's log. */
  private List<Call.Correction> takeCorrections(int most) {
    record Target(String key, long grant, boolean sent) {}
    Map<Target, Call.Correction> taken = new LinkedHashMap<>();
    while (taken.size() < most && !corrections.isEmpty()) {
      Call.Correction next = corrections.remove();
      taken.merge(
          new Target(next.window().key(), next.grant(), next.sent()),
          next,
          (a, b) -> new Call.Correction(a.window().plus(b.window()), a.grant(), a.sent()));
    }
    return List.copyOf(taken.values());
  }

  /** Enough for a few lives of the stock at the recent pace, or none if it would lapse unused. */
  Amount wantedStock(long now) {
    double kept = Math.exp((reportedAt - now) / DEMAND_MEMORY);
    Amount unreported = sent.sum().minus(reportedSent);
    double requests = recentRequests * kept + (double) unreported.requests();
    double messages = recentMessages * kept + (double) unreported.messages();
    if (requests < 1.5) {
      return Amount.ZERO;
    }
    return new Amount(
        Math.min(Stock.MOST, (long) (3 * messages)), Math.min(Stock.MOST, (long) (3 * requests)));
  }

  void renewStock(Reply reply, long issuedAt) {
    granted = granted.plus(reply.stockChange().minus(Amount.ZERO));
    returned.add(stock.renew(reply.stock(), reply.stockChange(), issuedAt));
  }

  /** Books one permit of a reply, and returns the account that it is settled with. */
  Permit.Account book(Charge charge, Reply reply, long issuedAt) {
    granted = granted.plus(charge.amount());
    if (charge.windows().isEmpty()) {
      return this;
    }
    if (openGrants.isEmpty() || openGrants.getLast().id != reply.grant()) {
      openGrants.addLast(new Grant(reply.grant(), reply.graces(), issuedAt));
    }
    Grant grant = openGrants.getLast();
    grant.unsettled.incrementAndGet();
    return grant;
  }

  /** The permits with own windows that one call granted. */
  private final class Grant implements Permit.Account {
    private final long id;
    private final Map<Rule, Long> graces;
    private final long issuedAt;
    private final AtomicInteger unsettled = new AtomicInteger();
    private boolean closed;

    Grant(long id, Map<Rule, Long> graces, long issuedAt) {
      this.id = id;
      this.graces = graces;
      this.issuedAt = issuedAt;
    }

    @Override
    public void settle(Charge charge, boolean wasSent) {
      long took = loop.now() - issuedAt;
      long lag = times.lag();
      boolean corrected = false;
      for (OwnWindow window : charge.windows()) {
        long late = window.rule().isCalendar() ? took : took - lag;
        if (!wasSent || late > graces.getOrDefault(window.rule(), 0L)) {
          corrected = corrections.add(new Call.Correction(window, id, wasSent));
        }
      }
      unsettled.decrementAndGet();
      Ledger.this.settle(charge, wasSent);
      if (corrected) {
        wake.run();
      }
    }
  }

  private static final class Counter {
    private final LongAdder messages = new LongAdder();
    private final LongAdder requests = new LongAdder();

    void add(Amount amount) {
      messages.add(amount.messages());
      requests.add(amount.requests());
    }

    Amount sum() {
      return new Amount(messages.sum(), requests.sum());
    }
  }
}
