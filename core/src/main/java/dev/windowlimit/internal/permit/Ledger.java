package dev.windowlimit.internal.permit;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.redis.Call;
import dev.windowlimit.internal.redis.Reply;
import dev.windowlimit.policy.Quota;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The account of a gateway's permits: each one granted is in flight until it is reported as sent or
 * given back. Any thread settles a permit; the limiter thread does the rest.
 */
public final class Ledger {

  /** The time over which demand is averaged. */
  private static final double DEMAND_MEMORY_MICROS = 100_000;

  public final PrefetchedPermits prefetched;
  public final SendTimes times;
  private final LimiterClock clock;
  private final Runnable wake;
  private final Counter sent = new Counter();
  private final Counter returned = new Counter();
  private final Queue<Call.Correction> corrections = new ConcurrentLinkedQueue<>();
  private final ArrayDeque<Grant> openGrants = new ArrayDeque<>();
  private final Permit.Account account = this::settle;
  private final AtomicLong open = new AtomicLong();
  private volatile boolean wakeOnSend;

  private Amount granted = Amount.ZERO;
  private Amount reportedSent = Amount.ZERO;
  private Amount reportedReturned = Amount.ZERO;
  private long knownOpen;
  private double recentMessages;
  private double recentRequests;
  private long reportedAtMicros;

  public Ledger(LimiterClock clock, Runnable wake) {
    this.clock = clock;
    this.wake = wake;
    this.prefetched = new PrefetchedPermits(wake);
    this.times = new SendTimes(clock, wake);
  }

  private void settle(RequestCost cost, boolean wasSent) {
    (wasSent ? sent : returned).add(cost.amount());
    if (!wasSent || wakeOnSend) {
      wake.run();
    }
  }

  /** Whether there are sends to report. If not, the next one wakes the limiter thread. */
  public boolean hasSendsOrElseWake() {
    // The flag goes up before the look, so that no send falls between the two.
    wakeOnSend = true;
    boolean any = !sent.sum().equals(reportedSent);
    wakeOnSend = !any;
    return any;
  }

  /** Whether there is news that may let somebody else in. */
  public boolean hasUrgentNews() {
    return !returned.sum().equals(reportedReturned)
        || !corrections.isEmpty()
        || open.get() != knownOpen;
  }

  /** Whether Redis counts anything as in flight on this gateway. */
  public boolean holdsAny() {
    return !granted.equals(reportedSent.plus(reportedReturned))
        || !openGrants.isEmpty()
        || knownOpen > 0;
  }

  public void returnPrefetched() {
    returned.add(prefetched.withdraw());
  }

  /** Takes what has happened since the last report, with no more than so many corrections. */
  public Call.Report report(int mostCorrections, long now) {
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

    double kept = Math.exp((reportedAtMicros - now) / DEMAND_MEMORY_MICROS);
    recentMessages = recentMessages * kept + (double) newlySent.messages();
    recentRequests = recentRequests * kept + (double) newlySent.requests();
    reportedAtMicros = now;
    wakeOnSend = false;
    knownOpen = open.get();
    return new Call.Report(
        newlySent,
        granted.minus(reportedSent).minus(reportedReturned),
        prefetched.amount(),
        taken,
        openGrants.stream().map(grant -> grant.id).toList(),
        times.takeReplies(),
        times.lagMicrosOfReport(complete),
        knownOpen);
  }

  /** Joins those to one window, since each costs the script a copy of the window's log. */
  private List<Call.Correction> takeCorrections(int most) {
    record Target(History history, List<Rule> rules, long grant, boolean sent) {}
    Map<Target, Call.Correction> taken = new LinkedHashMap<>();
    while (taken.size() < most && !corrections.isEmpty()) {
      Call.Correction next = corrections.remove();
      taken.merge(
          new Target(next.window().history(), next.window().rules(), next.grant(), next.sent()),
          next,
          (a, b) -> new Call.Correction(a.window().plus(b.window()), a.grant(), a.sent()));
    }
    return List.copyOf(taken.values());
  }

  /** Enough for a few lives of a prefetch at the recent pace, or none if it would lapse unused. */
  public Amount wantedPrefetch(long now) {
    double kept = Math.exp((reportedAtMicros - now) / DEMAND_MEMORY_MICROS);
    Amount unreported = sent.sum().minus(reportedSent);
    double requests = recentRequests * kept + (double) unreported.requests();
    double messages = recentMessages * kept + (double) unreported.messages();
    if (requests < 1.5) {
      return Amount.ZERO;
    }
    return new Amount(
        Math.min(PrefetchedPermits.MOST, (long) (3 * messages)),
        Math.min(PrefetchedPermits.MOST, (long) (3 * requests)));
  }

  public void renewPrefetched(Reply reply, long issuedAtMicros) {
    granted = granted.plus(reply.prefetchChange().minus(Amount.ZERO));
    returned.add(prefetched.renew(reply.prefetched(), reply.prefetchChange(), issuedAtMicros));
  }

  /** The permit for what has been taken from the prefetched ones. Any thread. */
  public Permit ofPrefetched(RequestCost cost, long now, Supplier<@Nullable Quota> quota) {
    return new Permit(times, account, cost, now, quota);
  }

  /** Books a permit that this reply has granted. */
  public Permit book(
      RequestCost cost,
      Reply reply,
      long issuedAtMicros,
      long now,
      Supplier<@Nullable Quota> quota) {
    granted = granted.plus(cost.amount());
    Permit permit = new Permit(times, accountFor(cost, reply, issuedAtMicros), cost, now, quota);
    if (cost.rules().channel().maxConcurrent() == 0) {
      return permit;
    }
    knownOpen++;
    open.incrementAndGet();
    return permit.withSlot(() -> {
      open.decrementAndGet();
      wake.run();
    });
  }

  private Permit.Account accountFor(RequestCost cost, Reply reply, long issuedAtMicros) {
    if (cost.windows().isEmpty()) {
      return account;
    }
    if (openGrants.isEmpty() || openGrants.getLast().id != reply.grant()) {
      openGrants.addLast(new Grant(reply.grant(), reply.gracesMicros(), issuedAtMicros));
    }
    openGrants.getLast().unsettled.incrementAndGet();
    return openGrants.getLast();
  }

  /** The permits with per windows that one call granted. */
  private final class Grant implements Permit.Account {
    private final long id;
    private final Map<Rule, Long> gracesMicros;
    private final long issuedAtMicros;
    private final AtomicInteger unsettled = new AtomicInteger();
    private boolean closed;

    Grant(long id, Map<Rule, Long> gracesMicros, long issuedAtMicros) {
      this.id = id;
      this.gracesMicros = gracesMicros;
      this.issuedAtMicros = issuedAtMicros;
    }

    @Override
    public void settle(RequestCost cost, boolean wasSent) {
      long took = clock.nowMicros() - issuedAtMicros;
      long lag = times.lagMicros();
      boolean corrected = false;
      List<Rule> judged = List.of();
      boolean late = false;
      for (PerWindow window : cost.windows()) {
        if (!window.rules().equals(judged)) {
          judged = window.rules();
          late = isLate(judged, took, lag);
        }
        if (!wasSent || late) {
          corrected = corrections.add(new Call.Correction(window, id, wasSent));
        }
      }
      unsettled.decrementAndGet();
      Ledger.this.settle(cost, wasSent);
      if (corrected) {
        wake.run();
      }
    }

    private boolean isLate(List<Rule> rules, long took, long lag) {
      for (Rule rule : rules) {
        if ((rule.isCalendar() ? took : took - lag) > gracesMicros.getOrDefault(rule, 0L)) {
          return true;
        }
      }
      return false;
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
