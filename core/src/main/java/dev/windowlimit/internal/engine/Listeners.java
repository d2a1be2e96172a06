package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.policy.Sender;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import reactor.core.publisher.Mono;

/** All listeners as one, whose failures never reach the requests that they watch. Any thread. */
final class Listeners implements LimiterListener {

  private static final Log LOG = LogFactory.getLog(Listeners.class);

  private final LimiterListener[] all;
  private final AtomicBoolean logged = new AtomicBoolean();

  Listeners(List<LimiterListener> all) {
    this.all = all.toArray(LimiterListener[]::new);
  }

  @Override
  public void configured(Gauges channel) {
    tell(each -> each.configured(channel));
  }

  @Override
  public void removed(Gauges channel) {
    tell(each -> each.removed(channel));
  }

  @Override
  public void decided(
      Channel channel,
      Sender sender,
      String caller,
      Outcome outcome,
      long messages,
      long waitedMicros) {
    tell(each -> each.decided(channel, sender, caller, outcome, messages, waitedMicros));
  }

  @Override
  public void redisCalled(long tookMicros, boolean answered) {
    tell(each -> each.redisCalled(tookMicros, answered));
  }

  @Override
  public void historyLost(boolean restorable) {
    tell(each -> each.historyLost(restorable));
  }

  @Override
  public Mono<Decision> waiting(Channel channel, Sender sender, Mono<Decision> wait) {
    Mono<Decision> watched = wait;
    for (LimiterListener each : all) {
      try {
        watched = each.waiting(channel, sender, watched);
      } catch (Throwable failure) {
        report(failure);
      }
    }
    return watched;
  }

  private void tell(Consumer<LimiterListener> news) {
    for (LimiterListener each : all) {
      try {
        news.accept(each);
      } catch (Throwable failure) {
        report(failure);
      }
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
