package dev.windowlimit.admission;

import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A request that has not been decided. Apart from {@link #cancel}, only the loop touches it. */
final class Waiter {

  static final Comparator<Waiter> ORDER_OF_SERVICE =
      (a, b) -> {
        int byPriority = a.priority().compareTo(b.priority());
        return byPriority != 0 ? byPriority : Long.compare(a.number, b.number);
      };

  private static final Decision CANCELLED =
      new Decision.Refused(Refusal.of(Refusal.Reason.UNAVAILABLE, "The caller left."));

  final Sender sender;
  final long arrival;
  final long deadline;
  private final Recount recount;
  private final BiConsumer<Waiter, Decision> delivery;
  private final AtomicReference<@Nullable Decision> decision = new AtomicReference<>();

  /** As it was last read. */
  volatile Demand demand;

  /** Counts up in the order of arrival. */
  long number;

  /** Under the current plan, once it has been screened. */
  Charge charge;

  /** Whether it is in the call that is in flight. */
  boolean asked;

  /** Whether the last call had no room for it. */
  boolean passedOver;

  /** Whether it is in the backlog. */
  boolean queued;

  /** Whether it ever was. */
  boolean delayed;

  /** When the backlog gives up on it. */
  long expiresAt;

  /** The own window that it waits for, if it is not yet in line for the shared ones. */
  @Nullable Lane parkedIn;

  /** The own windows that keep room for it while it is in line. */
  List<Lane> claims = List.of();

  Waiter(
      Sender sender,
      Demand demand,
      Recount recount,
      Charge charge,
      long arrival,
      BiConsumer<Waiter, Decision> delivery) {
    this.sender = sender;
    this.demand = demand;
    this.recount = recount;
    this.charge = charge;
    this.arrival = arrival;
    this.deadline = arrival + Loop.micros(sender.maxWait());
    this.delivery = delivery;
  }

  Priority priority() {
    return sender.priority();
  }

  boolean isBefore(Waiter other) {
    return ORDER_OF_SERVICE.compare(this, other) < 0;
  }

  boolean isDecided() {
    return decision.get() != null;
  }

  /**
   * Brings the charge up to date, and returns whether the plan takes the request as it was read. If
   * not, it is read again in the background, and then either refused or handed to {@code readmit}.
   */
  boolean rechargeUnder(Plan plan, Executor loop, Consumer<Waiter> readmit) {
    try {
      if (!charge.plan().equals(plan)) {
        charge = plan.charge(demand, priority());
      }
      return true;
    } catch (RefusedException unfit) {
      recount
          .under(plan.channel())
          .switchIfEmpty(Mono.error(unfit))
          .doOnNext(again -> demand = again)
          .subscribe(
              again -> loop.execute(() -> readmit.accept(this)),
              error -> {
                Refusal cause = (error instanceof RefusedException e ? e : unfit).refusal();
                loop.execute(() -> refuse(Recount.outdated(cause)));
              });
      return false;
    }
  }

  void grant(Permit permit) {
    if (!decide(permit)) {
      permit.abandon();
    }
  }

  void refuse(Refusal refusal) {
    decide(new Decision.Refused(refusal));
  }

  /** Gives back a permit that is still on its way. Returns whether there was no decision yet. */
  boolean cancel() {
    Decision made = decision.getAndSet(CANCELLED);
    if (made instanceof Permit permit) {
      permit.abandon();
    }
    return made == null;
  }

  private boolean decide(Decision made) {
    boolean first = decision.compareAndSet(null, made);
    if (first) {
      delivery.accept(this, made);
    }
    return first;
  }
}
