package dev.windowlimit.gateway;

import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.request.Body;
import dev.windowlimit.request.BodyReader;
import dev.windowlimit.request.Counting;
import dev.windowlimit.request.DemandReader;
import java.util.List;
import java.util.function.Function;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A route's {@code WindowLimit} filter. The wait happens here, so the filters after it (a circuit
 * breaker, a signer, the load balancer) run only once there is room. Whatever it passes on is
 * charged. {@link AttemptGate} and {@link RetryCheckpoint} get the permits of further attempts, and
 * {@link AnswerWriter} writes refusals.
 */
public final class WindowLimitFilter implements GatewayFilter {

  /**
   * What all routes' filters share.
   *
   * @param registry the channels
   * @param routes the routes in force
   * @param bodies the reader of bodies
   * @param keyResolvers finds the bean of a {@code bean:} selector
   * @param maxBodySize the most bytes that a body may inflate to
   */
  public record Context(
      ChannelRegistry registry,
      LiveRoutes routes,
      BodyReader bodies,
      Function<String, KeyResolver> keyResolvers,
      int maxBodySize) {}

  /** What follows from one version of the channel's settings. */
  record Setup(Channel channel, DemandReader reader, BackOff backOff, RateLimitFields fields) {}

  private static final int SMALL_BODY_BYTES = 4096;

  private final Channel channel;
  private final Sender sender;
  private final Counting counting;
  private final Context context;
  private volatile Setup setup;

  /** Has no side effects, since the gateway builds filters on each refresh and may drop them. */
  public WindowLimitFilter(Channel channel, Sender sender, Counting counting, Context context) {
    this.channel = channel;
    this.sender = sender;
    this.counting = counting;
    this.context = context;
    this.setup = setUp(channel);
  }

  /** The filters of this kind that a route has. */
  public static List<WindowLimitFilter> on(Route route) {
    return RouteFilter.on(route).stream().map(RouteFilter::limiting).toList();
  }

  /** The channel as it was when the route was built. */
  public Channel channel() {
    return channel;
  }

  /** How the route uses its channel. */
  public Sender sender() {
    return sender;
  }

  /** How the route counts messages. */
  public Counting counting() {
    return counting;
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    Passages passages = Passages.of(exchange);
    if (passages.haveCharged(this)) {
      // Under default-filters, say. It is one send, and a second permit would wait for the first.
      return chain.filter(exchange);
    }
    ChannelLimiter limiter = context.registry().limiterOf(channel);
    Passage passage = Passage.begin(exchange, this, limiter, passages);
    Setup current = passage.setup();
    if (sender.dryRun()) {
      return passage.goOn(rehearse(exchange, limiter, current), chain);
    }
    if (current.reader().readsNothing() && isSmall(exchange.getRequest())) {
      Refusal full = limiter.refuseIfFull(sender);
      if (full != null) {
        return passage.refuse(full);
      }
    }
    return context
        .bodies()
        .read(exchange, sender.priority())
        .onErrorResume(RefusedException.class, e -> passage.refuseUnread(e.refusal()))
        .flatMap(
            body ->
                current
                    .reader()
                    .read(exchange, body)
                    .onErrorResume(
                        RefusedException.class, e -> passage.refuseUncounted(e.refusal()))
                    .flatMap(
                        demand ->
                            passage.admit(
                                with(exchange, body.replay(exchange.getRequest())),
                                chain,
                                body,
                                demand))
                    .doFinally(signal -> body.release()));
  }

  boolean chargesLike(WindowLimitFilter other) {
    return channel.id().equals(other.channel.id())
        && counting.equals(other.counting)
        && sender.dryRun() == other.sender.dryRun();
  }

  boolean onlyRoutingSends() {
    return context.routes().onlyStockFiltersFollow(this);
  }

  /** A body that the server can discard unread, and keep the connection. */
  private static boolean isSmall(ServerHttpRequest request) {
    long length = request.getHeaders().getContentLength();
    return length >= 0 && length <= SMALL_BODY_BYTES;
  }

  private ServerWebExchange rehearse(
      ServerWebExchange exchange, ChannelLimiter limiter, Setup current) {
    ServerHttpRequest watched =
        context
            .bodies()
            .watch(
                exchange.getRequest(),
                whenRead ->
                    whenRead
                        .flatMap(
                            (Body body) ->
                                current
                                    .reader()
                                    .read(exchange, body)
                                    .doFinally(s -> body.release()))
                        .subscribe(
                            demand -> limiter.rehearse(sender, demand),
                            error -> {
                              if (error instanceof RefusedException e) {
                                limiter.refused(sender, 1, e.refusal());
                              }
                            }));
    return with(exchange, watched);
  }

  private static ServerWebExchange with(ServerWebExchange exchange, ServerHttpRequest request) {
    return request.equals(exchange.getRequest())
        ? exchange
        : exchange.mutate().request(request).build();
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
    List<Selector> per =
        current.limits().stream()
            .flatMap(limit -> limit.per().stream())
            .filter(selector -> !selector.equals(Limit.RECIPIENT))
            .distinct()
            .map(SelectorSyntax::parse)
            .toList();
    DemandReader reader =
        new DemandReader(
            // Only the route that came with the channel's settings is known to suit them.
            current.equals(channel) ? counting : context.routes().countingOf(this),
            per,
            context.keyResolvers(),
            context.maxBodySize(),
            current.capsRecipients() ? context.registry().maxRecipients() : 0);
    return new Setup(current, reader, new BackOff(current.backOff()), new RateLimitFields(current));
  }

  @Override
  public String toString() {
    String what =
        channel.ofRoute()
            ? "limit = " + channel.limits().get(0).rate()
            : "channel = " + channel.name();
    return "[WindowLimit %s, priority = %s, maxWait = %s%s]"
        .formatted(what, sender.priority(), sender.maxWait(), sender.dryRun() ? ", dry run" : "");
  }
}
