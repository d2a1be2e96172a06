package dev.windowlimit.internal.permit;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.policy.Quota;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Leave to send one request. It occupies its windows from its grant until one window after its send
 * counts, so a send that is slow to arrive cannot crowd the ones after it. Its holder tells it what
 * becomes of the send, and {@link SendTimes} has the rule for when that counts. Any thread.
 */
public final class Permit implements Decision {

  private static final int GRANTED = 0;
  private static final int SENDING = 1;
  private static final int SETTLED = 2;
  private static final AtomicIntegerFieldUpdater<Permit> STATE =
      AtomicIntegerFieldUpdater.newUpdater(Permit.class, "state");

  /** Where a permit's fate is booked. */
  interface Account {
    void settle(RequestCost cost, boolean sent);
  }

  private final SendTimes times;
  private final Account account;
  private final RequestCost cost;
  private final long grantedAtMicros;
  private final Supplier<@Nullable Quota> quota;
  private volatile @Nullable AtomicReference<@Nullable Runnable> slot;
  private volatile int state = GRANTED;
  private volatile SendTimes.@Nullable Write write;

  Permit(
      SendTimes times,
      Account account,
      RequestCost cost,
      long grantedAtMicros,
      Supplier<@Nullable Quota> quota) {
    this.times = times;
    this.account = account;
    this.cost = cost;
    this.grantedAtMicros = grantedAtMicros;
    this.quota = quota;
  }

  /**
   * Call this before anything can send. If it returns false the permit is gone: do not send.
   * Otherwise one of the four ends below must follow.
   */
  public boolean begin() {
    return STATE.compareAndSet(this, GRANTED, SENDING);
  }

  /** Gives it a slot of max-concurrent, which any of the ends below frees. */
  Permit withSlot(Runnable free) {
    slot = new AtomicReference<>(free);
    return this;
  }

  /** Takes over freeing its slot, if it has one, for a reply that goes on after it has begun. */
  public @Nullable Runnable takeSlot() {
    var held = slot;
    return held == null ? null : held.getAndSet(null);
  }

  /** Frees its slot now, if it still has one. */
  public void freeSlot() {
    Runnable free = takeSlot();
    if (free != null) {
      free.run();
    }
  }

  /** The whole request has been written, to a connection that has been answered on or a new one. */
  public void written(boolean connectionProven) {
    if (write == null) {
      write = times.written(connectionProven, this::settleAsSent);
    }
  }

  /** The send has ended with the provider's acceptance. */
  public void accepted() {
    SendTimes.Write seen = write;
    // Timed first, so that a report which has the send also has its reply.
    times.timeReply(seen == null ? grantedAtMicros : seen.atMicros());
    settleAsSent();
    freeSlot();
  }

  /** The send has ended with any other answer, so the provider has it by now or never will. */
  public void rejected() {
    times.rejected(this::settleAsSent);
    freeSlot();
  }

  /** The send has ended with no answer, and may still be on its way. */
  public void unanswered() {
    if (state == SENDING) {
      times.unanswered(write, this::settleAsSent);
    }
    freeSlot();
  }

  /** The send has ended, and its holder knows that nothing was sent. The room goes back. */
  public void notSent() {
    giveBackFrom(SENDING);
  }

  /** Gives the room back, unless sending has begun. */
  public void abandon() {
    giveBackFrom(GRANTED);
  }

  private void giveBackFrom(int expected) {
    if (state == expected && STATE.compareAndSet(this, expected, SETTLED)) {
      account.settle(cost, false);
      freeSlot();
    }
  }

  /** The request's tightest limit, unless the permit was given without Redis or without a limit. */
  public @Nullable Quota quota() {
    return quota.get();
  }

  /** Takes it out of flight. Further calls do nothing. */
  private void settleAsSent() {
    if (state == SENDING && STATE.compareAndSet(this, SENDING, SETTLED)) {
      SendTimes.Write seen = write;
      if (seen != null) {
        seen.deadline().cancel();
      }
      account.settle(cost, true);
    }
  }
}
