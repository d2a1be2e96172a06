package dev.windowlimit.admission;

import dev.windowlimit.policy.Channel;
import dev.windowlimit.policy.Sender;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import reactor.core.publisher.Mono;

/** Keeps a listener's failures away from the requests that it watches. */
final class GuardedListener implements AdmissionListener {

  private static final Log LOG = LogFactory.getLog(GuardedListener.class);

  private final AdmissionListener listener;
  private final AtomicBoolean logged = new AtomicBoolean();

  GuardedListener(AdmissionListener listener) {
    this.listener = listener;
  }

  @Override
  public void configured(Gate gate) {
    guard(() -> listener.configured(gate));
  }

  @Override
  public void removed(Gate gate) {
    guard(() -> listener.removed(gate));
  }

  @Override
  public void decided(
      Channel channel, Sender sender, Outcome outcome, long messages, long waitedMicros) {
    guard(() -> listener.decided(channel, sender, outcome, messages, waitedMicros));
  }

  @Override
  public void redisCalled(long tookMicros, boolean answered) {
    guard(() -> listener.redisCalled(tookMicros, answered));
  }

  @Override
  public Mono<Decision> waiting(Channel channel, Sender sender, Mono<Decision> wait) {
    try {
      return listener.waiting(channel, sender, wait);
    } catch (Throwable failure) {
      report(failure);
      return wait;
    }
  }

  private void guard(Runnable call) {
    try {
      call.run();
    } catch (Throwable failure) {
      report(failure);
    }
  }

  private void report(Throwable failure) {
    if (logged.compareAndSet(false, true)) {
      LOG.error(
          "A listener of the limiter failed, so meters or traces may be incomplete. Limits are not"
              + " affected, and further failures are not logged.",
          failure);
    }
  }
}
