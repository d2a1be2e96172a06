package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The script's answer to a {@link Call}. Times are microseconds on the gateway's clock.
 *
 * @param replayed whether the call had been carried out before; then {@code perWindows} is empty
 * @param grant names this call's permits in corrections
 * @param gracesMicros for each rule, how long after the call a send needs no correction
 * @param verdicts one for each ask
 * @param prefetched the permits that the gateway may keep ahead
 * @param prefetchChange what that is more than was reported; negative to give some back
 * @param lagMicros how long before its reply a send counts
 * @param freedAtMicros changes when a reset or an unused permit gives a per window room back
 * @param closedUntilMicros the end of the closure that follows lost history
 * @param shared the shared windows, in the order of their rules
 * @param perWindows the per windows that were full or wanted, by key
 */
public record Reply(
    boolean replayed,
    long grant,
    Map<Rule, Long> gracesMicros,
    List<Verdict> verdicts,
    Amount prefetched,
    Amount prefetchChange,
    long lagMicros,
    long freedAtMicros,
    long pausedUntilMicros,
    long closedUntilMicros,
    List<Occupancy> shared,
    Map<String, Occupancy> perWindows,
    List<QueueSummary> otherQueues) {

  /**
   * The decision on one ask.
   *
   * @param tightest its fullest per window, if it is granted and has any
   * @param used what is in that window now
   * @param nextFreeAtMicros when that window next has more room
   */
  public record Verdict(
      boolean granted, @Nullable PerWindow tightest, long used, long nextFreeAtMicros) {

    static final Verdict DENIED = new Verdict(false, null, 0, 0);
    static final Verdict GRANTED = new Verdict(true, null, 0, 0);
  }
}
