package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Rule;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The script's answer to a {@link Call}. Times are microseconds on the gateway's clock.
 *
 * @param replayed whether the call had been carried out before; then it shows no per window
 * @param grant names this call's permits in corrections
 * @param gracesMicros for each rule, how long after the call a send needs no correction
 * @param verdicts one for each ask
 * @param prefetched the permits that the gateway may keep ahead
 * @param prefetchChange what that is more than was reported; negative to give some back
 * @param lagMicros how long before its reply a send counts
 * @param freedAtMicros changes when a reset or an unused permit gives a per window room back
 * @param closedUntilMicros the end of the closure that follows lost history
 * @param shared the shared windows, in the order of their rules
 * @param callers the windows of callers who were denied, or that were wanted
 * @param loss what this call found that Redis had lost
 * @param remembers whether Redis holds anything of the channel that it could lose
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
    Map<History, Occupancy> callers,
    List<QueueSummary> otherQueues,
    Slots slots,
    Loss loss,
    boolean remembers) {

  /** The slots of max-concurrent that are taken: by this gateway, and by the others. */
  public record Slots(long here, long elsewhere) {

    public long taken() {
      return here + elsewhere;
    }
  }

  /**
   * What Redis has lost.
   *
   * @param writtenBack shared windows or a pause, which this call has restored
   * @param histories sends of callers or to recipients, of which no gateway has a copy
   */
  public record Loss(boolean writtenBack, boolean histories) {}

  /** The decision on one ask. */
  public sealed interface Verdict {

    default boolean granted() {
      return this instanceof Granted;
    }
  }

  /** Has the fullest of the ask's per windows, if there are any and the reply is no replay. */
  public record Granted(@Nullable Tightest tightest) implements Verdict {}

  /**
   * A per window after a grant.
   *
   * @param used what is in it now
   * @param nextFreeAtMicros when it next has more room
   */
  public record Tightest(Rule rule, long cost, long used, long nextFreeAtMicros) {}

  /**
   * The ask had no room, or was not its turn.
   *
   * @param capped the recipients that are over a cap
   * @param fullCaps for each such cap, the window that stays full the longest
   */
  public record Denied(Set<History> capped, List<FullCap> fullCaps) implements Verdict {}

  /** A recipient's window, and what the ask needs of it. */
  public record FullCap(Occupancy window, long cost) {}
}
