package dev.windowlimit.internal.lifecycle;

import dev.windowlimit.internal.config.InvalidConfigurationException;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.properties.NamedChannels;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.context.event.EventListener;

/** Refreshes the channels where there is no gateway, and so no routes for them to agree with. */
public final class ChannelRefresh implements RefreshGuard {

  private static final Log log = LogFactory.getLog(ChannelRefresh.class);

  private final NamedChannels named;
  private final ChannelRegistry registry;
  private long failedRefreshes;

  public ChannelRefresh(NamedChannels named, ChannelRegistry registry) {
    this.named = named;
    this.registry = registry;
  }

  @EventListener(EnvironmentChangeEvent.class)
  synchronized void reload() {
    Map<String, Channel> inForce = named.lastValid();
    named.reload();
    try {
      if (!named.latest().equals(inForce)) {
        registry.configure(named.latest().values());
        log.info(TAKEN);
      }
    } catch (InvalidConfigurationException mistake) {
      failedRefreshes++;
      log.error(REFUSED + ". " + mistake.getMessage());
    }
  }

  @Override
  public void verify() {
    named.latest();
  }

  @Override
  public synchronized long failedRefreshes() {
    return failedRefreshes;
  }
}
