package dev.windowlimit.internal.filter;

import dev.windowlimit.internal.body.BodyReader;
import dev.windowlimit.internal.count.DemandReader;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.reply.BackOff;
import dev.windowlimit.internal.reply.RateLimitFields;
import dev.windowlimit.internal.route.RoutePolicy;
import dev.windowlimit.policy.Sender;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;

/**
 * A route with a limit, as one refresh has built it. Making one has no side effects, since the
 * gateway may drop what it has built.
 */
public final class LimitedRoute {

  /** What all routes share. {@code live} finds a route among those in force, by its id. */
  public record Context(
      ChannelRegistry registry,
      Function<String, Optional<LimitedRoute>> live,
      BodyReader bodies,
      Function<String, KeyResolver> keyResolvers,
      int maxBodySize) {}

  /** What follows from one version of the channel's settings. */
  record Setup(Channel channel, DemandReader reader, BackOff backOff, RateLimitFields fields) {}

  /** Kept since a route of the Java DSL is built once, and checked again at every refresh. */
  final RoutePolicy policy;

  final Context context;

  /** Whether no filter of the application's own stands between the limit and routing. */
  volatile boolean onlyStockFiltersFollow;

  private final Channel channel;
  private volatile Setup setup;

  public LimitedRoute(RoutePolicy policy, Map<String, Channel> named, Context context) {
    this.policy = policy;
    this.context = context;
    this.channel = policy.channelAmong(named, context.keyResolvers());
    this.setup = setUp(channel);
  }

  /** The channel as it was when the route was built. */
  public Channel channel() {
    return channel;
  }

  public Sender sender() {
    return policy.sender();
  }

  ChannelLimiter limiter() {
    return context.registry().limiterOf(channel);
  }

  boolean chargesLike(LimitedRoute other) {
    return channel.id().equals(other.channel.id())
        && policy.counting().equals(other.policy.counting())
        && sender().dryRun() == other.sender().dryRun();
  }

  @SuppressWarnings("ReferenceEquality") // Comparing the records would cost on every request.
  Setup setupFor(Channel current) {
    Setup known = setup;
    if (known.channel() != current) {
      known = setUp(current);
      setup = known;
    }
    return known;
  }

  private Setup setUp(Channel current) {
    // Only the route that came with the channel's settings is known to suit them.
    LimitedRoute live = context.live().apply(policy.routeId()).orElse(this);
    boolean replaced = !current.equals(channel) && live.channel.id().equals(channel.id());
    DemandReader reader =
        new DemandReader(
            (replaced ? live : this).policy.counting(),
            current.limits().stream().flatMap(Limit::selectors).distinct().toList(),
            current.sharing() == null ? null : current.sharing().by(),
            context.keyResolvers(),
            context.maxBodySize(),
            current.capsRecipients() ? context.registry().maxRecipients() : 0);
    return new Setup(current, reader, new BackOff(current.backOff()), new RateLimitFields(current));
  }
}
