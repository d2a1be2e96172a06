package dev.windowlimit.gateway;

import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;

/** The gateway's own filters that the limiter has to know of. */
enum StockFilter {
  RETRY("Retry"),
  RATE_LIMITER("RequestRateLimiter"),
  JSON_TO_GRPC("JsonToGrpc");

  private static final String PACKAGE = "org.springframework.cloud.gateway.";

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

  /** Whether a route's filter or a global one ships with the gateway or with the limiter. */
  static boolean isKnown(Object filter) {
    return filter.getClass().getName().startsWith(PACKAGE)
        || filter instanceof RetryCheckpoint
        || filter instanceof AttemptGate
        || filter instanceof AnswerWriter;
  }

  static GatewayFilter unwrap(GatewayFilter filter) {
    return filter instanceof OrderedGatewayFilter ordered ? unwrap(ordered.getDelegate()) : filter;
  }
}
