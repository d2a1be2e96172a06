package dev.windowlimit.internal.permit;

import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.Call;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The rule for when a channel's sends count.
 *
 * <p>A send counts at its reply less the <em>lag</em>, which is the fastest that the provider has
 * accepted a send lately. The script learns the lag from all gateways' replies, and dates every
 * report back by it. So an accepted send is settled at its reply. Any other has a time at which it
 * counts at the latest, and is settled one lag after that, which keeps the logs in order.
 *
 * <p>With an explicit margin nothing is learnt: the lag and the variation are zero.
 */
public final class SendTimes {

  /** How much later than the fastest a request may arrive. */
  private static final long DELAY_VARIATION_MICROS = 250_000;

  /** A proxy can accept a connection and its bytes long before it reaches the provider. */
  private static final long SLOWEST_NEW_CONNECTION_MICROS = 10_000_000;

  /** The same once this side has closed it. Waiting longer would shut a channel at each stumble. */
  private static final long SLOWEST_CLOSED_CONNECTION_MICROS = 1_000_000;

  /** Enough for a mean. Beyond it, threads only read what they share. */
  private static final int MOST_TIMED_IN_A_REPORT = 256;

  /** A write that was seen, and the latest that its send counts. */
  record Write(long atMicros, boolean connectionProven, Deadlines.Deadline deadline) {}

  private final LimiterClock clock;
  private final Deadlines deadlines;
  private final AtomicLong timed = new AtomicLong();
  private final AtomicLong tookMicros = new AtomicLong();
  private final AtomicLong fastestMicros = new AtomicLong(Timing.NEVER);
  private volatile boolean learns;
  private volatile long lagMicros;

  /** The shortest lag under which the sends that await their report were settled. */
  private long leastLagMicros;

  SendTimes(LimiterClock clock, Runnable wake) {
    this.clock = clock;
    this.deadlines = new Deadlines(wake);
  }

  @Nullable Write written(boolean connectionProven, Runnable settle) {
    if (connectionProven && !learns) {
      settle.run();
      return null;
    }
    long now = clock.nowMicros();
    long latest = now + (connectionProven ? DELAY_VARIATION_MICROS : SLOWEST_NEW_CONNECTION_MICROS);
    return new Write(now, connectionProven, deadlines.add(settle, latest));
  }

  void timeReply(long startedAtMicros) {
    boolean sampling = timed.get() < MOST_TIMED_IN_A_REPORT;
    if (learns && (sampling || fastestMicros.get() > Timing.HARMLESS_LAG_MICROS)) {
      long replyMicros = Math.max(Timing.HARMLESS_LAG_MICROS, clock.nowMicros() - startedAtMicros);
      if (replyMicros < fastestMicros.get()) {
        fastestMicros.accumulateAndGet(replyMicros, Math::min);
      }
      if (sampling) {
        tookMicros.addAndGet(replyMicros);
        timed.incrementAndGet();
      }
    }
  }

  /** An error can come from anywhere on the way, so it says nothing of the provider's speed. */
  void rejected(Runnable settle) {
    deadlines.add(settle, clock.nowMicros());
  }

  /** A write that was not seen may have been made just now. */
  void unanswered(@Nullable Write write, Runnable settle) {
    long now = clock.nowMicros();
    long latest =
        write != null && !write.connectionProven()
            ? write.atMicros() + SLOWEST_CLOSED_CONNECTION_MICROS
            : (write == null ? now : write.atMicros()) + (learns ? DELAY_VARIATION_MICROS : 0);
    deadlines.add(settle, Math.max(now, latest));
  }

  /** The lag as of now. It falls with a faster reply before the script has heard of that. */
  long lagMicros() {
    return Math.min(lagMicros, fastestMicros.get());
  }

  // The rest is the limiter thread's.

  public void setLearning(boolean on) {
    learns = on;
    setLag(lagMicros);
  }

  public void setLag(long learnt) {
    lagMicros = learns ? learnt : 0;
  }

  /** Settles the permits whose time has come, and returns when the next one's does. */
  public long settleDue(long now) {
    long current = lagMicros();
    leastLagMicros = Math.min(leastLagMicros, current);
    return deadlines.settleDue(now, current);
  }

  /** The replies since the last call of this. */
  Call.Replies takeReplies() {
    long least = fastestMicros.getAndSet(Timing.NEVER);
    lagMicros = Math.min(lagMicros, least);
    // A reply is timed in three steps, and the fastest time must not wait for the other two.
    long count = Math.max(timed.getAndSet(0), least == Timing.NEVER ? 0 : 1);
    return new Call.Replies(count, tookMicros.getAndSet(0), least);
  }

  /** How far a report may be dated back. Say whether it has all that has been settled. */
  long lagMicrosOfReport(boolean complete) {
    long least = Math.min(leastLagMicros, lagMicros);
    leastLagMicros = complete ? Timing.NEVER : least;
    return least;
  }
}
