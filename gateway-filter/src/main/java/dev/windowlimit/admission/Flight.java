package dev.windowlimit.admission;

import dev.windowlimit.policy.Priority;
import dev.windowlimit.redis.Exchange;
import dev.windowlimit.redis.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A call from when it is put together until it is answered, however often it is sent. */
final class Flight {

  final Exchange exchange;
  final Plan plan;
  final long issuedAt;
  final List<CompletableFuture<View>> watchers;
  private final List<Charge> charges;
  private List<Waiter> waiters;

  Flight(
      Exchange exchange,
      Plan plan,
      long issuedAt,
      List<Waiter> waiters,
      List<CompletableFuture<View>> watchers) {
    this.exchange = exchange;
    this.plan = plan;
    this.issuedAt = issuedAt;
    this.waiters = waiters;
    this.watchers = watchers;
    this.charges = new ArrayList<>(waiters.size());
    waiters.forEach(waiter -> charges.add(waiter.charge));
  }

  List<Waiter> waiters() {
    return waiters;
  }

  /** Lets the waiters go. Whatever the call turns out to have granted them goes back. */
  List<Waiter> abandon() {
    List<Waiter> released = waiters;
    released.forEach(waiter -> waiter.asked = false);
    waiters = List.of();
    return released;
  }

  /** Hands out the reply's permits, and returns the waiters who got none. */
  List<Waiter> distribute(Reply reply, Outlook outlook, Ledger ledger, long now) {
    List<Waiter> denied = new ArrayList<>();
    for (int i = 0; i < charges.size(); i++) {
      Reply.Verdict verdict = reply.verdicts().get(i);
      Charge charge = charges.get(i);
      Waiter waiter = waiters.isEmpty() ? null : waiters.get(i);
      if (verdict.granted()) {
        Permit.Account account = ledger.book(charge, reply, issuedAt);
        if (waiter == null) {
          account.settle(charge, false);
        } else {
          Priority priority = waiter.priority();
          waiter.grant(
              new Permit(
                  ledger.times,
                  account,
                  charge,
                  now,
                  () -> outlook.quota(charge, priority, verdict)));
        }
      } else if (waiter != null && !waiter.isDecided()) {
        waiter.asked = false;
        denied.add(waiter);
      }
    }
    return denied;
  }
}
