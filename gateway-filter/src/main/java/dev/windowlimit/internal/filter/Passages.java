package dev.windowlimit.internal.filter;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.isAlreadyRouted;

import dev.windowlimit.internal.engine.ChannelLimiter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * The limited routes that one request has passed, kept in its exchange and not tied to its route,
 * which a later filter may replace. There are several only after a {@code forward:} or a fallback.
 */
final class Passages implements Passage.Group {

  private static final String ATTRIBUTE = Passages.class.getName();

  /** Outermost first. */
  private volatile List<Passage> entered = List.of();

  private volatile boolean fieldsPromised;

  static Passages of(ServerWebExchange exchange) {
    return (Passages) exchange.getAttributes().computeIfAbsent(ATTRIBUTE, first -> new Passages());
  }

  /** Null for a request that has met no limit and no {@code Retry}. */
  static @Nullable Passages find(ServerWebExchange exchange) {
    return exchange.getAttribute(ATTRIBUTE);
  }

  /** A filter that is entered again, after a retry in front of it, starts afresh from there. */
  Passage enter(ServerWebExchange exchange, LimitedRoute route, ChannelLimiter limiter) {
    if (isAlreadyRouted(exchange)) {
      limiter.warnOnce(
          "A filter in front of WindowLimit on route '%s' has sent the request already, so the limit cannot hold. Put that filter after WindowLimit."
              .formatted(route.sender().name()));
    }
    Passage passage = new Passage(exchange, route, limiter, this);
    List<Passage> kept = new ArrayList<>(entered.size() + 1);
    for (Passage earlier : entered) {
      if (earlier.route().equals(route)) {
        break;
      }
      kept.add(earlier);
    }
    kept.add(passage);
    entered = kept;
    return passage;
  }

  /** Whether a route that has forwarded the request has charged the same to the same channel. */
  boolean haveCharged(LimitedRoute route) {
    for (Passage earlier : entered) {
      if (earlier.route().equals(route)) {
        break;
      }
      if (earlier.isUnderWay() && earlier.route().chargesLike(route)) {
        return true;
      }
    }
    return false;
  }

  /** For a {@code Retry}: each subscription begins as the first did, with its own room. */
  GatewayFilterChain repeatable(GatewayFilterChain chain) {
    List<Passage> atEntry = entered;
    List<Passage> charged = atEntry.stream().filter(Passage::isUnderWay).toList();
    return exchange ->
        Mono.defer(() -> {
          entered = atEntry;
          Mono<Void> rest = chain.filter(exchange);
          for (Passage passage : charged) {
            rest = passage.pass(false, rest);
          }
          return rest;
        });
  }

  /** Goes on to the routing filters, which send once. */
  Mono<Void> route(Mono<Void> routing) {
    Mono<Void> rest = routing;
    for (Passage passage : entered) {
      if (passage.isUnderWay()) {
        rest = passage.pass(true, rest);
      }
    }
    return rest;
  }

  /** Notes that the request goes to a controller, which may send, or to another route. */
  void forwarded() {
    entered.forEach(Passage::forwarded);
  }

  /** Notes that the answer is the limiter's, so that no route takes it for the provider's. */
  @Override
  public void refused() {
    entered.forEach(Passage::answeredByLimiter);
  }

  /** Writes the refusal, if the last attempt got one and no other filter has answered. */
  Mono<Void> writeRefusal(ServerHttpResponse response) {
    for (Passage passage : entered) {
      if (passage.isRefused() && !response.isCommitted()) {
        return passage.writeRefusal(response);
      }
    }
    return Mono.empty();
  }

  /** A forwarded request's answer gets the last attempt's fields, whoever writes it. */
  @Override
  public void promiseFields(ServerHttpResponse response) {
    if (!fieldsPromised) {
      fieldsPromised = true;
      response.beforeCommit(() -> {
        List<Passage> all = entered;
        if (!all.isEmpty()) {
          all.get(all.size() - 1).addFields(response);
        }
        return Mono.empty();
      });
    }
  }
}
