package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Keys;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Logs and counts what Redis has lost. Any thread. */
final class LossLog {

  private static final Log LOG = LogFactory.getLog(LossLog.class);

  private static final String REMEDY =
      " Look for a restart, a failover, a flush, or an eviction policy of allkeys-*.";

  private final LimiterListener listener;

  LossLog(LimiterListener listener) {
    this.listener = listener;
  }

  void writtenBack(Keys keys) {
    LOG.warn(
        "Redis has lost shared windows or the pause of channel %s. This gateway has written back what it last saw of them.%s"
            .formatted(keys.channel(), REMEDY));
    listener.historyLost(true);
  }

  /** {@code howMany} is a word or a number. */
  void historiesLost(Keys keys, Object howMany) {
    LOG.warn(
        "Redis has lost %s of the histories of callers and recipients in channel %s. They cannot be restored, so their limits start anew.%s"
            .formatted(howMany, keys.channel(), REMEDY));
    listener.historyLost(false);
  }
}
