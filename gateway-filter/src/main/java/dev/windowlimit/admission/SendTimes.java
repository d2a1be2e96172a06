package dev.windowlimit.admission;

import dev.windowlimit.redis.Call;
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
final class SendTimes {

  /** How much later than the fastest a request may arrive. */
  static final long DELAY_VARIATION = 250 * Loop.MILLISECOND;

  /** A proxy can accept a connection and its bytes long before it reaches the provider. */
  private static final long SLOWEST_NEW_CONNECTION = 10_000 * Loop.MILLISECOND;

  /** The same once this side has closed it. Waiting longer would shut a channel at each stumble. */
  private static final long SLOWEST_CLOSED_CONNECTION = 1000 * Loop.MILLISECOND;

  /**
   * Every send counts for 10 ms more than its window, in case the lag is too long. Dating it back
   * by less than that still leaves it counted after its reply, which needs no such care.
   */
  private static final long HARMLESS_LAG = 8 * Loop.MILLISECOND;

  /** Enough for a mean. Beyond it, threads only read what they share. */
  private static final int MOST_TIMED_IN_A_REPORT = 256;

  /** A write that was seen, and the latest that its send counts. */
  record Write(long at, boolean connectionProven, Deadlines.Deadline deadline) {}

  private final Loop loop;
  private final Deadlines deadlines;
  private final AtomicLong timed = new AtomicLong();
  private final AtomicLong took = new AtomicLong();
  private final AtomicLong fastest = new AtomicLong(Loop.NEVER);
  private volatile boolean learns;
  private volatile long lag;

  /** The shortest lag under which the sends that await their report were settled. */
  private long leastLag;

  SendTimes(Loop loop, Runnable wake) {
    this.loop = loop;
    this.deadlines = new Deadlines(wake);
  }

  @Nullable Write written(Permit permit, boolean connectionProven) {
    if (connectionProven && !learns) {
      permit.settleAsSent();
      return null;
    }
    long now = loop.now();
    long latest = now + (connectionProven ? DELAY_VARIATION : SLOWEST_NEW_CONNECTION);
    return new Write(now, connectionProven, deadlines.add(permit, latest));
  }

  void accepted(Permit permit, long startedAt) {
    if (learns && (fastest.get() > HARMLESS_LAG || timed.get() < MOST_TIMED_IN_A_REPORT)) {
      time(Math.max(HARMLESS_LAG, loop.now() - startedAt));
    }
    // After the timing, so that a report which has the send also has its reply.
    permit.settleAsSent();
  }

  /** An error can come from anywhere on the way, so it says nothing of the provider's speed. */
  void finished(Permit permit) {
    deadlines.add(permit, loop.now());
  }

  /** A write that was not seen may have been made just now. */
  void unanswered(Permit permit, @Nullable Write write) {
    long now = loop.now();
    long latest =
        write != null && !write.connectionProven()
            ? write.at() + SLOWEST_CLOSED_CONNECTION
            : (write == null ? now : write.at()) + (learns ? DELAY_VARIATION : 0);
    deadlines.add(permit, Math.max(now, latest));
  }

  private void time(long replyTime) {
    if (replyTime < fastest.get()) {
      fastest.accumulateAndGet(replyTime, Math::min);
    }
    if (timed.get() < MOST_TIMED_IN_A_REPORT) {
      took.addAndGet(replyTime);
      timed.incrementAndGet();
    }
  }

  /** The lag as of now. It falls with a faster reply before the script has heard of that. */
  long lag() {
    return Math.min(lag, fastest.get());
  }

  // The rest is the loop's.

  void setLearning(boolean on) {
    learns = on;
    setLag(lag);
  }

  void setLag(long learnt) {
    lag = learns ? learnt : 0;
  }

  /** Settles the permits whose time has come, and returns when the next one's does. */
  long settleDue(long now) {
    long current = lag();
    leastLag = Math.min(leastLag, current);
    return deadlines.settle(now, current);
  }

  /** The replies since the last call of this. */
  Call.Replies takeReplies() {
    long least = fastest.getAndSet(Loop.NEVER);
    lag = Math.min(lag, least);
    // A reply is timed in three steps, and the fastest time must not wait for the other two.
    long count = Math.max(timed.getAndSet(0), least == Loop.NEVER ? 0 : 1);
    return new Call.Replies(count, took.getAndSet(0), least);
  }

  /** How far a report may be dated back. Say whether it has all that has been settled. */
  long lagOfReport(boolean complete) {
    long least = Math.min(leastLag, lag);
    leastLag = complete ? Loop.NEVER : least;
    return least;
  }
}
