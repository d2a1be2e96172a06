package dev.windowlimit.internal.actuate;

import dev.windowlimit.internal.config.InvalidConfigurationException;
import dev.windowlimit.internal.lifecycle.RefreshGuard;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.cloud.endpoint.RefreshEndpoint;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.MutablePropertySources;
import org.springframework.core.env.PropertySource;

/**
 * Answers a refresh with the mistake that kept it out. Spring's own answer would be 200, or 500.
 */
@EndpointWebExtension(endpoint = RefreshEndpoint.class)
public final class RefreshReport {

  private static final Log log = LogFactory.getLog(RefreshReport.class);

  private final RefreshEndpoint endpoint;
  private final RefreshGuard guard;
  private final ConfigurableApplicationContext application;

  RefreshReport(
      RefreshEndpoint endpoint, RefreshGuard guard, ConfigurableApplicationContext application) {
    this.endpoint = endpoint;
    this.guard = guard;
    this.application = application;
  }

  /** Actuator calls an operation that returns no publisher on a thread that may block. */
  @WriteOperation
  public synchronized WebEndpointResponse<Object> refresh() {
    List<PropertySource<?>> before =
        application.getEnvironment().getPropertySources().stream().toList();
    long failedBefore = guard.failedRefreshes();
    Collection<String> changed;
    try {
      changed = endpoint.refresh();
    } catch (RuntimeException e) {
      String detail = ReadFailure.describe(e);
      log.error(RefreshGuard.REFUSED + ". " + detail);
      restore(before);
      return refused(detail);
    }
    try {
      guard.verify();
    } catch (InvalidConfigurationException e) {
      return refused(String.valueOf(e.getMessage()));
    }
    return guard.failedRefreshes() == failedBefore
        ? new WebEndpointResponse<>(changed)
        : refused("The gateway could not build the new routes. Its log says why.");
  }

  /**
   * Spring stops at the first bean that it cannot bind, and leaves the new values in the
   * environment and in some beans. The next refresh of the routes, whatever caused it, would use
   * them.
   */
  @SuppressWarnings("ReferenceEquality") // Another object is a source that was read again.
  private void restore(List<PropertySource<?>> before) {
    MutablePropertySources sources = application.getEnvironment().getPropertySources();
    Set<String> keys = new HashSet<>();
    for (PropertySource<?> source : sources) {
      // Sources are equal if their names are.
      int index = before.indexOf(source);
      if (index < 0) {
        sources.remove(source.getName());
        keys.addAll(keysOf(source));
      } else if (before.get(index).getSource() != source.getSource()) {
        sources.replace(source.getName(), before.get(index));
        keys.addAll(keysOf(source));
        keys.addAll(keysOf(before.get(index)));
      }
    }
    try {
      if (!keys.isEmpty()) {
        application.publishEvent(new EnvironmentChangeEvent(application, keys));
      }
    } catch (RuntimeException e) {
      log.error("The previous settings could not all be bound again. " + ReadFailure.describe(e));
    }
  }

  private static List<String> keysOf(PropertySource<?> source) {
    return source instanceof EnumerablePropertySource<?> listed
        ? List.of(listed.getPropertyNames())
        : List.of();
  }

  private static WebEndpointResponse<Object> refused(String detail) {
    return new WebEndpointResponse<>(Map.of("title", RefreshGuard.REFUSED, "detail", detail), 422);
  }
}
