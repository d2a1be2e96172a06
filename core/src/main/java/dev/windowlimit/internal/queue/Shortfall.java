package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.Occupancy;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Quota;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Refusal.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gathers why a request does not fit in time, and when it will. */
public final class Shortfall {

  public static final String PAUSED = "The channel is paused.";

  private static final long RETRY_FOR_SLOT_MICROS = 1_000_000;

  private final Forecast forecast;
  private final RequestCost request;
  private final Priority priority;
  private final long now;
  private final long deadlineMicros;
  private final List<String> limits = new ArrayList<>(2);
  private final boolean lacksSlot;
  private long fitAtMicros;
  private @Nullable Occupancy worst;
  private long worstCost;

  /** Starts with the shared windows. */
  public Shortfall(
      Forecast forecast,
      RequestCost request,
      Priority priority,
      Amount ahead,
      long now,
      long deadlineMicros) {
    this.forecast = forecast;
    this.request = request;
    this.priority = priority;
    this.now = now;
    this.lacksSlot = forecast.lacksSlot(ahead);
    this.deadlineMicros = Math.max(now, deadlineMicros);
    for (Occupancy window : forecast.shared()) {
      long fit = forecast.fitAtMicros(window, now, priority, ahead, request.messages());
      Rule rule = window.rule();
      add(window, ahead.in(rule.limit().counts()), rule.cost(request.messages()), fit);
    }
  }

  void add(Occupancy window, long ahead, long cost, long earliestFit) {
    long windowFitAt =
        Math.max(earliestFit, window.fitWithoutSilentAtMicros(now, priority, ahead, cost));
    boolean late = windowFitAt > (window.rule().limit().capsRecipients() ? now : deadlineMicros);
    String name = window.rule().limit().name();
    if (late && !limits.contains(name)) {
      limits.add(name);
    }
    if (worst == null || windowFitAt > fitAtMicros) {
      worst = window;
      worstCost = cost;
      fitAtMicros = windowFitAt;
    }
  }

  /** Takes the positions of the recipients that are over a cap. */
  public Refusal toRefusal(List<Integer> recipients) {
    long wait = Math.max(fitAtMicros, forecast.opensAtMicros()) - now + forecast.roundTripMicros();
    Duration retryAfter = Timing.duration(wait);
    Quota quota = null;
    if (worst != null) {
      String name = worst.rule().limit().name();
      long available = forecast.opensAtMicros() > now ? 0 : worst.availableAt(now, priority);
      quota = new Quota(name, available, Timing.seconds(wait), worstCost, request.rates());
    }
    if (forecast.opensAtMicros() > deadlineMicros && recipients.isEmpty()) {
      String detail =
          forecast.pausedUntilMicros() >= forecast.closedUntilMicros()
              ? PAUSED
              : "The channel is closed for one window, because Redis may have lost its history.";
      return new Refusal(Reason.REDUCED_CAPACITY, detail, retryAfter, List.of(), List.of(), quota);
    }
    if (limits.isEmpty() && lacksSlot) {
      String detail =
          "The provider has as many requests open as max-concurrent allows, which is %d."
              .formatted(forecast.rules().channel().maxConcurrent());
      List<String> names = List.of(Channel.MAX_CONCURRENT);
      Duration soon = Timing.duration(Math.max(wait, RETRY_FOR_SLOT_MICROS));
      return new Refusal(Reason.QUOTA_EXCEEDED, detail, soon, names, List.of(), null);
    }
    if (limits.isEmpty() && quota != null) {
      // The forecast was too hopeful, and the request ran out of time all the same.
      limits.add(quota.limit());
    }
    return new Refusal(
        Reason.QUOTA_EXCEEDED, detail(recipients), retryAfter, limits, recipients, quota);
  }

  private String detail(List<Integer> recipients) {
    String names = String.join("', '", limits);
    return (limits.size() == 1 ? "Limit '" + names + "' has" : "Limits '" + names + "' have")
        + (recipients.isEmpty()
            ? " no room for this request in time."
            : " no room for " + recipients.size() + " of this request's recipients.");
  }
}
