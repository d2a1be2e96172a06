package dev.windowlimit.internal.filter;

import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.core.Ordered;

/** The gateway's own filters that the limiter has to know of. */
enum StockFilter {
  RETRY("Retry"),
  RATE_LIMITER("RequestRateLimiter"),
  JSON_TO_GRPC("JsonToGrpc");

  static final String PACKAGE = "org.springframework.cloud.gateway.";

  private final String nameInYaml;
  private final String classPrefix;

  StockFilter(String nameInYaml) {
    this.nameInYaml = nameInYaml;
    this.classPrefix =
        StockFilter.PACKAGE + "filter.factory." + nameInYaml + "GatewayFilterFactory$";
  }

  String nameInYaml() {
    return nameInYaml;
  }

  /** The filters have no types of their own: each is a lambda or an inner class of its factory. */
  boolean is(GatewayFilter filter) {
    return unwrap(filter).getClass().getName().startsWith(classPrefix);
  }

  /** Where the gateway puts one of a route's filters in its chain. */
  static int orderOf(GatewayFilter filter) {
    return filter instanceof Ordered ordered ? ordered.getOrder() : Ordered.LOWEST_PRECEDENCE;
  }

  static GatewayFilter unwrap(GatewayFilter filter) {
    return filter instanceof OrderedGatewayFilter ordered ? unwrap(ordered.getDelegate()) : filter;
  }
}
