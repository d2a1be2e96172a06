package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.policy.Priority;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One gateway's call on a channel. Times are microseconds on the gateway's clock.
 *
 * @param asks the requests to decide, in their order of service
 * @param queue the gateway's queue, unless it is empty
 * @param wantedPrefetch the permits that the gateway would like to keep ahead
 */
public record Call(
    long issuedAtMicros,
    Report report,
    List<Ask> asks,
    @Nullable QueueSummary queue,
    Amount wantedPrefetch,
    Command command) {

  /** What is left of a call once its callers have been told that Redis is away. */
  Call onlyReport() {
    return new Call(issuedAtMicros, report, List.of(), null, wantedPrefetch, command.onlyPause());
  }

  /**
   * What became of the permits granted so far.
   *
   * @param sent sent since the last report
   * @param held still in flight, the prefetched permits included
   * @param prefetched taken ahead and not yet spent
   * @param openGrants the grants whose per windows may yet need a correction, oldest first
   * @param replies the provider's replies since the last report
   * @param lagMicros the longest before this call that its sends may count
   * @param open the slots of max-concurrent that the gateway holds
   */
  public record Report(
      Amount sent,
      Amount held,
      Amount prefetched,
      List<Correction> corrections,
      List<Long> openGrants,
      Replies replies,
      long lagMicros,
      long open) {}

  /** How long the provider took to accept some sends: in all, and at the least. */
  public record Replies(long count, long tookMicros, long fastestMicros) {}

  /**
   * A permit that did not go out within its per window's grace.
   *
   * @param grant the grant that charged it
   * @param sent whether it went out late, or not at all
   */
  public record Correction(PerWindow window, long grant, boolean sent) {}

  /**
   * A request to decide.
   *
   * @param arrivalMicros when it began to wait
   * @param windows its per windows, the queueable ones first
   * @param eligible false if others must go first, so that only its per windows are looked at
   * @param waits whether it keeps its place when there is no room, so that nobody may pass it
   * @param queued whether the queue summary includes it
   * @param watched whether its queueable windows are wanted in the reply even if it is granted
   * @param turn its turn, where callers share by weight
   * @param claim then it leaves room for another gateway whose first turn is earlier than this
   */
  public record Ask(
      Priority priority,
      long arrivalMicros,
      long messages,
      List<PerWindow> windows,
      boolean eligible,
      boolean waits,
      boolean queued,
      boolean watched,
      double turn,
      double claim) {}

  /**
   * What to do to the channel as a whole.
   *
   * @param resume ends a pause, before {@code pauseUntilMicros} applies
   * @param pauseUntilMicros pauses the channel at least until then; a time in the past does nothing
   * @param reset forgets all sends
   */
  public record Command(boolean resume, long pauseUntilMicros, boolean reset) {

    public static final Command NONE = new Command(false, 0, false);

    /**
     * What may still be carried out after its caller was told that Redis is away. A late pause is
     * safe, but a reset that lands an hour later is not.
     */
    public Command onlyPause() {
      return new Command(false, pauseUntilMicros, false);
    }

    /** One command with the effect of this one and then the other. */
    public Command then(Command next) {
      long until =
          next.resume ? next.pauseUntilMicros : Math.max(pauseUntilMicros, next.pauseUntilMicros);
      return new Command(resume || next.resume, until, reset || next.reset);
    }
  }
}
