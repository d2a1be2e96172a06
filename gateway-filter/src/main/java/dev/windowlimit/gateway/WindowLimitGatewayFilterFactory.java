package dev.windowlimit.gateway;

import dev.windowlimit.internal.filter.LimitedRoute;
import dev.windowlimit.internal.filter.WindowLimitFilter;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.route.RouteArguments;
import dev.windowlimit.internal.route.RoutePolicy;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.WhenRedisFails;
import java.time.Duration;
import java.util.AbstractMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;
import org.springframework.cloud.gateway.route.builder.GatewayFilterSpec;
import org.springframework.cloud.gateway.support.HasRouteId;

/**
 * Makes a route's {@code WindowLimit} filter. The gateway asks again on every refresh and may throw
 * the result away, so making one changes nothing.
 */
public final class WindowLimitGatewayFilterFactory
    extends AbstractGatewayFilterFactory<WindowLimitGatewayFilterFactory.Config> {

  private final Function<Config, GatewayFilter> filters;

  /**
   * Makes filters that limit.
   *
   * @param channels the named channels that routes may use at the moment, by name
   */
  public WindowLimitGatewayFilterFactory(
      LimitedRoute.Context context, Supplier<Map<String, Channel>> channels) {
    this(config -> {
      RoutePolicy policy = RouteArguments.read(config.getRouteId(), config);
      return new WindowLimitFilter(new LimitedRoute(policy, channels.get(), context));
    });
  }

  private WindowLimitGatewayFilterFactory(Function<Config, GatewayFilter> filters) {
    super(Config.class);
    this.filters = filters;
  }

  /** Makes filters that forward everything, whatever their arguments say. */
  public static WindowLimitGatewayFilterFactory unlimited() {
    return new WindowLimitGatewayFilterFactory(
        config -> (exchange, chain) -> chain.filter(exchange));
  }

  @Override
  public List<String> shortcutFieldOrder() {
    return List.of("limit", "max-wait");
  }

  @Override
  public GatewayFilter apply(Config config) {
    return filters.apply(config);
  }

  /**
   * Adds the filter to a route of the Java DSL, under that route's id.
   *
   * <pre>{@code
   * .route("sms", route -> route.path("/sms/**")
   *     .filters(f -> windowLimit.addTo(f, c -> c.limit("200/1s").recipients("json:to")))
   *     .uri("http://sms.internal"))
   * }</pre>
   */
  public GatewayFilterSpec addTo(GatewayFilterSpec route, Consumer<Config> arguments) {
    Config config = new Config();
    route.customize(builder -> config.setRouteId(builder.getId()));
    arguments.accept(config);
    return route.filter(apply(config));
  }

  /**
   * A route's arguments, with a method for each that the Java DSL can call.
   *
   * <p>It is a map because the gateway drops, without a word, any argument that a bean has no
   * property for. A map receives them all, so that a misspelt one can be refused.
   */
  public static final class Config extends AbstractMap<String, Object> implements HasRouteId {

    private final Map<String, Object> arguments = new LinkedHashMap<>();
    private @Nullable String routeId;

    /** Gives the route a channel of its own with this one rate, such as {@code 200/1s}. */
    public Config limit(String rate) {
      return with("limit", rate);
    }

    /** Gives the route a channel of its own with this one rate. */
    public Config limit(Rate rate) {
      return limit(rate.toString());
    }

    /** Uses a channel under {@code window-limit.channels}. */
    public Config channel(String name) {
      return with("channel", name);
    }

    /** How long a request may queue. */
    public Config maxWait(Duration maxWait) {
      return with("max-wait", maxWait);
    }

    /** Selectors, such as {@code json:to}, of which each value found is one message. */
    public Config recipients(String... selectors) {
      return with("recipients", List.of(selectors));
    }

    /** The characters that split a text into recipients. */
    public Config separators(String characters) {
      return with("separators", characters);
    }

    /** The selector of the number of messages, or with recipients the number for each. */
    public Config count(String selector) {
      return with("count", selector);
    }

    /** Selectors whose presence makes a request a broadcast. */
    public Config broadcastWhen(String... selectors) {
      return with("broadcast-when", List.of(selectors));
    }

    /** The messages charged for an audience of unknown size. */
    public Config broadcastSize(long messages) {
      return with("broadcast-size", messages);
    }

    /** The place of the route's requests in the queue. */
    public Config priority(Priority priority) {
      return with("priority", priority);
    }

    /** What happens to requests while Redis cannot be reached. */
    public Config whenRedisFails(WhenRedisFails treatment) {
      if (treatment instanceof WhenRedisFails.LocalRate local) {
        return with("when-redis-fails", local.rate());
      }
      return with(
          "when-redis-fails", treatment instanceof WhenRedisFails.Allow ? "allow" : "reject");
    }

    /** Whether to forward everything at once and only record what would have happened. */
    public Config dryRun(boolean dryRun) {
      return with("dry-run", dryRun);
    }

    private Config with(String key, Object value) {
      arguments.put(key, value);
      return this;
    }

    @Override
    public @Nullable Object put(String key, Object value) {
      return arguments.put(key, value);
    }

    @Override
    public Set<Entry<String, Object>> entrySet() {
      return arguments.entrySet();
    }

    @Override
    public void setRouteId(@Nullable String routeId) {
      this.routeId = routeId;
    }

    @Override
    public @Nullable String getRouteId() {
      return routeId;
    }
  }
}
