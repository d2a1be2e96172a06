package dev.windowlimit.admission;

import dev.windowlimit.policy.Amount;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Quota;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.redis.Occupancy;
import dev.windowlimit.redis.Rule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gathers why a request does not fit in time, and when it will. */
final class Shortfall {

  static final String PAUSED = "The channel is paused.";

  private final Outlook outlook;
  private final Charge charge;
  private final Priority priority;
  private final long now;
  private final long deadline;
  private final List<String> limits = new ArrayList<>(2);
  private List<Integer> recipients = List.of();
  private long fitAt;
  private @Nullable Occupancy worst;
  private long worstCost;

  /** Starts with the shared windows. */
  Shortfall(
      Outlook outlook, Charge charge, Priority priority, Amount ahead, long now, long deadline) {
    this.outlook = outlook;
    this.charge = charge;
    this.priority = priority;
    this.now = now;
    this.deadline = Math.max(now, deadline);
    for (Occupancy window : outlook.shared()) {
      long fit = outlook.fitAt(window, now, priority, ahead, charge.messages());
      Rule rule = window.rule();
      add(window, ahead.in(rule.limit().counts()), rule.cost(charge.messages()), fit);
    }
  }

  void add(Occupancy window, long ahead, long cost, long earliestFit) {
    long windowFitAt = Math.max(earliestFit, window.fitWithoutSilentAt(now, priority, ahead, cost));
    boolean late = windowFitAt > (window.rule().limit().capsRecipients() ? now : deadline);
    String name = window.rule().limit().name();
    if (late && !limits.contains(name)) {
      limits.add(name);
    }
    if (worst == null || windowFitAt > fitAt) {
      worst = window;
      worstCost = cost;
      fitAt = windowFitAt;
    }
  }

  void overCap(List<Integer> positions) {
    recipients = positions;
  }

  Refusal toRefusal() {
    long wait = Math.max(fitAt, outlook.opensAt()) - now + outlook.roundTrip();
    Duration retryAfter = Loop.between(0, wait);
    Quota quota = null;
    if (worst != null) {
      String name = worst.rule().limit().name();
      long available = outlook.opensAt() > now ? 0 : worst.availableAt(now, priority);
      quota = new Quota(name, available, Outlook.seconds(wait), worstCost, charge.rates());
    }
    if (outlook.opensAt() > deadline && recipients.isEmpty()) {
      String detail =
          outlook.pausedUntil() >= outlook.closedUntil()
              ? PAUSED
              : "The channel is closed for one window, because Redis may have lost its history.";
      return new Refusal(Reason.REDUCED_CAPACITY, detail, retryAfter, List.of(), List.of(), quota);
    }
    if (limits.isEmpty() && quota != null) {
      // The forecast was too hopeful, and the request ran out of time all the same.
      limits.add(quota.limit());
    }
    return new Refusal(Reason.QUOTA_EXCEEDED, detail(), retryAfter, limits, recipients, quota);
  }

  private String detail() {
    String names = String.join("', '", limits);
    return (limits.size() == 1 ? "Limit '" + names + "' has" : "Limits '" + names + "' have")
        + (recipients.isEmpty()
            ? " no room for this request in time."
            : " no room for " + recipients.size() + " of this request's recipients.");
  }
}
