package dev.windowlimit.internal.filter;

import dev.windowlimit.internal.body.Body;
import dev.windowlimit.internal.count.DemandReader;
import dev.windowlimit.internal.engine.Arrival;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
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
public record WindowLimitFilter(LimitedRoute route) implements GatewayFilter {

  private static final int SMALL_BODY_BYTES = 4096;

  /** The limits that a route has. */
  public static List<LimitedRoute> on(Route route) {
    return route.getFilters().stream()
        .map(StockFilter::unwrap)
        .filter(WindowLimitFilter.class::isInstance)
        .map(ours -> ((WindowLimitFilter) ours).route())
        .toList();
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    Passages passages = Passages.of(exchange);
    if (passages.haveCharged(route)) {
      // Under default-filters, say. It is one send, and a second permit would wait for the first.
      return chain.filter(exchange);
    }
    ChannelLimiter limiter = route.limiter();
    Passage passage = passages.enter(exchange, route, limiter);
    DemandReader reader = passage.setup().reader();
    if (route.sender().dryRun()) {
      ServerHttpRequest watched =
          route
              .context
              .bodies()
              .watch(
                  exchange.getRequest(),
                  limiter.dryRun().bodyShare(route.sender()),
                  body -> rehearse(exchange, body, reader, limiter));
      return passage.goOn(with(exchange, watched), chain);
    }
    if (reader.readsNothing() && isSmall(exchange.getRequest())) {
      Refusal full = limiter.refuseIfFull(route.sender());
      if (full != null) {
        return passage.refuse(full);
      }
    }
    Mono<Body> whole = route.context.bodies().read(exchange, limiter.bodyShare(route.sender()));
    return whole
        .onErrorResume(RefusedException.class, e -> passage.refuseUnread(e.refusal()))
        .flatMap(body -> count(exchange, chain, passage, body));
  }

  private static Mono<Void> count(
      ServerWebExchange exchange, GatewayFilterChain chain, Passage passage, Body body) {
    ServerWebExchange onward = with(exchange, body.replay(exchange.getRequest()));
    return passage
        .count(body)
        .onErrorResume(RefusedException.class, e -> passage.refuseUncounted(e.refusal()))
        .flatMap(demand -> passage.admit(onward, chain, demand))
        .doFinally(signal -> body.release());
  }

  /** A body that the server can discard unread, and keep the connection. */
  private static boolean isSmall(ServerHttpRequest request) {
    long length = request.getHeaders().getContentLength();
    return length >= 0 && length <= SMALL_BODY_BYTES;
  }

  private void rehearse(
      ServerWebExchange exchange,
      Mono<Body> whenRead,
      DemandReader reader,
      ChannelLimiter limiter) {
    ChannelLimiter twin = limiter.dryRun();
    whenRead
        .flatMap(body -> {
          Arrival arrival =
              twin.arrive(
                  route.sender(), () -> ExchangeSize.of(exchange.getRequest()), body.size());
          return reader
              .read(exchange, body, work -> twin.countInTurn(arrival, work))
              .doFinally(signal -> body.release());
        })
        .doOnError(
            RefusedException.class, e -> limiter.refusedUncounted(route.sender(), e.refusal()))
        .onErrorComplete()
        .subscribe(demand -> limiter.rehearse(route.sender(), demand));
  }

  private static ServerWebExchange with(ServerWebExchange exchange, ServerHttpRequest request) {
    return request.equals(exchange.getRequest())
        ? exchange
        : exchange.mutate().request(request).build();
  }

  @Override
  public String toString() {
    Channel channel = route.channel();
    Sender sender = route.sender();
    String what =
        channel.ofRoute()
            ? "limit = " + channel.limits().get(0).rate()
            : "channel = " + channel.name();
    return "[WindowLimit %s, priority = %s, maxWait = %s%s]"
        .formatted(what, sender.priority(), sender.maxWait(), sender.dryRun() ? ", dry run" : "");
  }
}
