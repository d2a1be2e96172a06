package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Sender;

/** A request as a {@link Backlog} sees it. Any thread may read its public parts. */
public abstract class Entrant {

  public final Sender sender;
  public final long arrivedAtMicros;
  public final long deadlineMicros;

  /** Its per windows when it came, if they are known. */
  final int windows;

  // What the backlog's clock and count showed when it entered.
  long enteredAtMicros;
  long servedBefore;

  protected Entrant(Sender sender, long arrivedAtMicros, int windows) {
    this.sender = sender;
    this.arrivedAtMicros = arrivedAtMicros;
    this.deadlineMicros = arrivedAtMicros + Timing.micros(sender.maxWait());
    this.windows = windows;
  }

  public final Priority priority() {
    return sender.priority();
  }

  /** Whether it needs no turn any more. */
  protected abstract boolean isGone();
}
