package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Contender;
import dev.windowlimit.benchmark.gateway.Rule;
import dev.windowlimit.benchmark.gateway.Work;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A gateway's YAML, as a user would write it. A route serves the path {@code /ID}. */
final class Settings {
  /** A rate that no load here comes near, even in batches of 10,000. */
  static final String AMPLE = "1000000000000/1s";

  private final Map<String, String> routes = new LinkedHashMap<>();
  private final Map<String, String> channels = new LinkedHashMap<>();
  private final List<String> globals = new ArrayList<>();

  static String windowLimit(String arguments) {
    return "{name: WindowLimit, args: {" + arguments + "}}";
  }

  /** A setting directly under {@code window-limit}. */
  Settings global(String setting) {
    globals.add(setting);
    return this;
  }

  Settings route(String id, String... filters) {
    return routeWithPath(id, "", filters);
  }

  Settings routeWithPath(String id, String morePath, String... filters) {
    routes.put(
        id,
        "{id: %s, uri: '${provider}', predicates: ['Path=/%s%s'], filters: [%s]}"
            .formatted(id, id, morePath, String.join(", ", filters)));
    return this;
  }

  Settings channel(String name, String settings) {
    channels.put(name, name + ": {" + settings + "}");
    return this;
  }

  /** A channel with one limit, and a route of the same name that uses it. */
  Settings limited(String name, String limit, String... routeArguments) {
    channel(name, "limits: {only: {" + limit + "}}");
    return route(
        name,
        windowLimit(
            String.join(", ", routeArguments)
                + (routeArguments.length == 0 ? "" : ", ")
                + "channel: "
                + name));
  }

  /** A route for each contender, under the same rule. */
  Settings contest(List<Contender> contenders, Rule rule) {
    long seconds = rule.window.toSeconds();
    for (Contender contender : contenders) {
      String id = contender.id(rule);
      switch (contender) {
        case PLAIN -> route(id);
        case OURS ->
            limited(
                id,
                "rate: "
                    + rule.limit
                    + "/"
                    + seconds
                    + "s"
                    + (rule.keys > 1 ? ", per: '" + Work.PER + "'" : ""),
                "max-wait: " + rule.maxWait.toSeconds() + "s");
        case STOCK ->
            route(
                id,
                "{name: RequestRateLimiter, args: {redis-rate-limiter: {replenishRate: %d, burstCapacity: %d}}}"
                    .formatted(rule.limit / seconds, rule.limit));
        default ->
            route(id, "{name: Peer, args: {contender: %s, rule: %s}}".formatted(contender, rule));
      }
    }
    return this;
  }

  String yaml() {
    return """
    server:
      address: 127.0.0.1
      max-http-request-header-size: 256KB
      netty.max-initial-line-length: 256KB
    spring.main.banner-mode: "off"
    management.endpoints.web.exposure.include: prometheus
    spring.cloud.gateway.server.webflux:
      redis-rate-limiter.include-headers: false
      routes: [%s]
    window-limit:
      key-secret: a secret that is only for the benchmarks
      channels: {%s}
      %s
    """
        .formatted(
            String.join(",\n    ", routes.values()),
            String.join(",\n    ", channels.values()),
            String.join("\n  ", globals));
  }
}
