package dev.windowlimit.redis;

import dev.windowlimit.policy.Amount;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The script's answer to a {@link Call}. Times are microseconds on the gateway's clock.
 *
 * @param replayed whether the call had been carried out before; then {@code own} is empty
 * @param grant names this call's permits in corrections
 * @param graces for each rule, how long after the call a send needs no correction
 * @param verdicts one for each ask
 * @param stock the permits that the gateway may keep ahead
 * @param stockChange what that is more than the stock reported; negative to give some back
 * @param lag how long before its reply a send counts
 * @param freedAt changes whenever a caller's window gets room back, by a reset or an unused permit
 * @param pausedUntil the end of the channel's pause
 * @param closedUntil the end of the closure that follows lost history
 * @param shared the shared windows, in the order of their rules
 * @param own the own windows that were full or wanted, by key
 * @param rivals the other gateways' queues
 */
public record Reply(
    boolean replayed,
    long grant,
    Map<Rule, Long> graces,
    List<Verdict> verdicts,
    Amount stock,
    Amount stockChange,
    long lag,
    long freedAt,
    long pausedUntil,
    long closedUntil,
    List<Occupancy> shared,
    Map<String, Occupancy> own,
    List<QueueSummary> rivals) {

  /**
   * The decision on one ask.
   *
   * @param granted whether it has a permit
   * @param tightest its fullest own window, if it has a permit and own windows
   * @param used what is in that window now
   * @param nextFreeAt when that window next has more room
   */
  public record Verdict(boolean granted, @Nullable OwnWindow tightest, long used, long nextFreeAt) {

    static final Verdict DENIED = new Verdict(false, null, 0, 0);
    static final Verdict GRANTED = new Verdict(true, null, 0, 0);
  }

  /**
   * One moment on both clocks. The script ran after the call was issued, so converted times are
   * early by the way there: a call made at such a time reaches Redis just when it is due. The lag
   * and the silent gateways of that moment say when the permits in flight can leave their windows.
   */
  record Moment(long script, long local, long lag, Silent silent) {

    long toLocal(long scriptTime) {
      return scriptTime - script + local;
    }
  }

  /** What gateways that may be dead hold, and when their leases end, on the script's clock. */
  record Silent(Amount held, long leasesEnd) {}

  static Amount readAmount(ByteBuffer in) {
    return new Amount(Bytes.readNumber(in), Bytes.readNumber(in));
  }
}
