package dev.windowlimit.autoconfigure;

import dev.windowlimit.internal.actuate.RefreshReport;
import dev.windowlimit.internal.lifecycle.RefreshGuard;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.cloud.endpoint.RefreshEndpoint;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** Has {@code /actuator/refresh}, where the application exposes it, report a refused change. */
@AutoConfiguration(
    after = WindowLimitGatewayAutoConfiguration.class,
    afterName = "org.springframework.cloud.autoconfigure.RefreshEndpointAutoConfiguration")
@ConditionalOnClass({EndpointWebExtension.class, RefreshEndpoint.class})
@ConditionalOnBean({RefreshGuard.class, RefreshEndpoint.class})
public final class RefreshReportAutoConfiguration {

  RefreshReportAutoConfiguration() {}

  @Bean
  RefreshReport windowLimitRefreshReport(
      RefreshEndpoint endpoint, RefreshGuard guard, ConfigurableApplicationContext context) {
    return new RefreshReport(endpoint, guard, context);
  }
}
