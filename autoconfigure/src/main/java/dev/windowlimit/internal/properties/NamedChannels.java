package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.InvalidConfigurationException;
import dev.windowlimit.internal.model.Channel;
import java.util.List;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.env.Environment;

/** The named channels as the environment has them now, which may not be in force yet. */
public final class NamedChannels {

  private static final Log log = LogFactory.getLog(NamedChannels.class);

  private final Environment environment;
  private final GlobalSettings running;
  private volatile Map<String, Channel> lastValid;
  private volatile @Nullable InvalidConfigurationException mistake;

  public NamedChannels(Environment environment) {
    this.environment = environment;
    WindowLimitProperties written = StrictBinder.bind(environment);
    running = GlobalSettings.read(written);
    lastValid = ChannelReader.read(written, running);
  }

  /** The settings that the application started with. */
  public GlobalSettings running() {
    return running;
  }

  /** The channels of the latest reading that had no mistake. */
  public Map<String, Channel> lastValid() {
    return lastValid;
  }

  /** The channels of the latest reading. Throws its mistake, if it had one. */
  public Map<String, Channel> latest() {
    InvalidConfigurationException found = mistake;
    if (found != null) {
      // Reactor adds to the exceptions that pass through it, so each refresh gets its own.
      throw new InvalidConfigurationException(found.problem(), found.remedy());
    }
    return lastValid;
  }

  /** Reads the environment again. */
  public synchronized void reload() {
    try {
      WindowLimitProperties written = StrictBinder.bind(environment);
      List<String> changed = running.differences(GlobalSettings.read(written));
      if (!changed.isEmpty()) {
        log.warn("These window-limit settings keep their old values until a restart: " + changed);
      }
      lastValid = ChannelReader.read(written, running);
      mistake = null;
    } catch (InvalidConfigurationException e) {
      // Thrown from here, it would cut short the refresh of the application's other beans.
      mistake = e;
    }
  }
}
