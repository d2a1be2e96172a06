package dev.windowlimit.gateway;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.isAlreadyRouted;

import dev.windowlimit.admission.Decision;
import dev.windowlimit.admission.Gate;
import dev.windowlimit.admission.Permit;
import dev.windowlimit.admission.Recount;
import dev.windowlimit.policy.Channel;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.request.Body;
import dev.windowlimit.request.Connections;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.Connection;

/**
 * One request's way from a route's filter to the provider, kept in the exchange. It is not tied to
 * the route, which a later filter may replace. A request that is forwarded to another limited route
 * has a passage for each, and every attempt needs a permit from all of them.
 */
final class Passage implements Recount {

  private static final String ATTRIBUTE = Passage.class.getName();

  private final ServerWebExchange exchange;
  private final WindowLimitFilter filter;
  private final Gate gate;
  private final @Nullable Passage outer;
  private final Executor eventLoop;
  private volatile WindowLimitFilter.Setup setup;
  private volatile Body body = Body.EMPTY;
  private volatile @Nullable Demand demand;
  private volatile @Nullable Attempt attempt;
  private volatile @Nullable Refusal refusal;
  private volatile boolean forwarded;
  private volatile boolean fieldsPromised;

  private Passage(
      ServerWebExchange exchange, WindowLimitFilter filter, Gate gate, @Nullable Passage outer) {
    this.exchange = exchange;
    this.filter = filter;
    this.gate = gate;
    this.outer = outer;
    this.setup = filter.setupFor(gate.channel());
    Connection connection = Connections.of(exchange.getRequest());
    this.eventLoop =
        connection != null
            ? connection.channel().eventLoop()
            : task -> Schedulers.parallel().schedule(task);
  }

  /** A {@code Retry} in front of the filter begins a new passage for each attempt. */
  static Passage begin(ServerWebExchange exchange, WindowLimitFilter filter, Gate gate) {
    Passage last = exchange.getAttribute(ATTRIBUTE);
    Passage repeated = find(last, filter);
    Passage passage = new Passage(exchange, filter, gate, repeated == null ? last : repeated.outer);
    passage.fieldsPromised = last != null && last.fieldsPromised;
    exchange.getAttributes().put(ATTRIBUTE, passage);
    if (isAlreadyRouted(exchange)) {
      gate.warnOnce(
          "A filter in front of WindowLimit on route '%s' has sent the request already, so the limit cannot hold. Put that filter after WindowLimit."
              .formatted(filter.sender().name()));
    }
    return passage;
  }

  private static @Nullable Passage find(@Nullable Passage from, WindowLimitFilter filter) {
    return from == null || from.filter.equals(filter) ? from : find(from.outer, filter);
  }

  /** Goes on after a {@code Retry}, which also takes the request back from a fallback route. */
  static Mono<Void> retry(
      ServerWebExchange exchange, WindowLimitFilter filter, GatewayFilterChain chain) {
    Passage passage = find(exchange.getAttribute(ATTRIBUTE), filter);
    if (passage == null) {
      return chain.filter(exchange);
    }
    exchange.getAttributes().put(ATTRIBUTE, passage);
    return passage.pass(false, passAll(passage.outer, false, chain.filter(exchange)));
  }

  /** Goes on to the routing filters. */
  static Mono<Void> route(ServerWebExchange exchange, GatewayFilterChain chain) {
    return passAll(exchange.getAttribute(ATTRIBUTE), true, chain.filter(exchange));
  }

  /** Goes on to a controller, which may send, or to another route, which comes to routing again. */
  static Mono<Void> forward(ServerWebExchange exchange, GatewayFilterChain chain) {
    for (Passage each = exchange.getAttribute(ATTRIBUTE); each != null; each = each.outer) {
      each.forwarded = true;
    }
    return chain.filter(exchange);
  }

  private static Mono<Void> passAll(@Nullable Passage from, boolean routing, Mono<Void> rest) {
    if (from == null) {
      return rest;
    }
    Mono<Void> outward =
        from.outer == null ? rest : Mono.defer(() -> passAll(from.outer, routing, rest));
    return from.fellBack() ? outward : from.pass(routing, outward);
  }

  /** Runs the rest under the present attempt, or under a new one if that has been used. */
  private Mono<Void> pass(boolean routing, Mono<Void> rest) {
    Attempt present = attempt;
    if (present == null || !present.covers(routing)) {
      return nextAttempt(next -> pass(routing, rest));
    }
    return present.run(
        routing ? rest.contextWrite(context -> SendObserver.with(context, present)) : rest);
  }

  private boolean fellBack() {
    Attempt present = attempt;
    return present == null || present.fellBack();
  }

  WindowLimitFilter.Setup setup() {
    return setup;
  }

  /** Waits for the first attempt's permit, then goes on with the chain. */
  Mono<Void> admit(ServerWebExchange onward, GatewayFilterChain chain, Body read, Demand counted) {
    body = read;
    demand = counted;
    return goOn(onward, chain);
  }

  /** Goes on with the chain. A request that was not counted, as in a dry run, needs no permit. */
  Mono<Void> goOn(ServerWebExchange onward, GatewayFilterChain chain) {
    return nextAttempt(first -> first.run(chain.filter(watchingAnswers(onward))));
  }

  private Mono<Void> nextAttempt(Function<Attempt, Mono<Void>> proceed) {
    Demand counted = demand;
    if (counted == null) {
      return proceed.apply(beginAttempt(null, gate.dryRun()));
    }
    refusal = null;
    return gate.acquire(filter.sender(), counted, this, eventLoop)
        .flatMap(
            decision -> {
              if (decision instanceof Decision.Refused refused) {
                return refuse(refused.refusal());
              }
              Permit permit = (Permit) decision;
              promiseFields();
              return permit.begin() ? proceed.apply(beginAttempt(permit, gate)) : Mono.empty();
            });
  }

  private Attempt beginAttempt(@Nullable Permit permit, Gate backingOff) {
    ReplyWatch replies = new ReplyWatch(exchange, backOff(), backingOff);
    Attempt next =
        new Attempt(exchange, permit, replies, () -> !forwarded && filter.onlyRoutingSends());
    attempt = next;
    return next;
  }

  private BackOff backOff() {
    return filter.setupFor(gate.channel()).backOff();
  }

  private ServerWebExchange watchingAnswers(ServerWebExchange onward) {
    return backOff().hasRules()
        ? onward.mutate().response(new AnswerPeek(onward.getResponse(), this::answering)).build()
        : onward;
  }

  private @Nullable ReplyStart answering() {
    Attempt present = attempt;
    return present == null ? null : present.answering();
  }

  @Override
  public Mono<Demand> under(Channel channel) {
    if (setup.channel().equals(channel)) {
      return Mono.empty();
    }
    return Mono.defer(
            () -> {
              setup = filter.setupFor(channel);
              return setup.reader().read(exchange, body);
            })
        .doOnNext(counted -> demand = counted)
        .subscribeOn(Schedulers.fromExecutor(eventLoop));
  }

  /** The rest of the body is still coming, so the connection cannot take another request. */
  <T> Mono<T> refuseUnread(Refusal cause) {
    exchange.getResponse().getHeaders().set(HttpHeaders.CONNECTION, "close");
    Connection connection = Connections.of(exchange.getRequest());
    if (connection != null) {
      LingeringClose.addTo(connection.channel());
    }
    return refuseUncounted(cause);
  }

  <T> Mono<T> refuseUncounted(Refusal cause) {
    gate.refused(filter.sender(), 1, cause);
    return refuse(cause);
  }

  // As with a provider's reply, only the status is set here: outer filters may yet change the
  // answer, or try again, and they need a response that is not committed.
  <T> Mono<T> refuse(Refusal cause) {
    refusal = cause;
    for (Passage each = exchange.getAttribute(ATTRIBUTE); each != null; each = each.outer) {
      Attempt present = each.attempt;
      if (present != null) {
        present.refused();
      }
    }
    exchange.getResponse().setStatusCode(HttpStatusCode.valueOf(Problem.statusOf(cause)));
    return Mono.empty();
  }

  /** Writes the refusal, if the last attempt got one and no other filter has answered. */
  static Mono<Void> writeRefusal(ServerWebExchange exchange) {
    ServerHttpResponse response = exchange.getResponse();
    for (Passage each = exchange.getAttribute(ATTRIBUTE); each != null; each = each.outer) {
      Refusal cause = each.refusal;
      if (cause != null && !response.isCommitted()) {
        if (Problem.statusOf(cause) == Problem.TOO_MANY_REQUESTS) {
          each.setup.fields().addTo(response.getHeaders(), cause.quota());
        }
        return Problem.write(cause, response);
      }
    }
    return Mono.empty();
  }

  /** A forwarded request's answer gets the last attempt's fields, whoever writes it. */
  private void promiseFields() {
    if (fieldsPromised) {
      return;
    }
    fieldsPromised = true;
    ServerHttpResponse response = exchange.getResponse();
    response.beforeCommit(
        () -> {
          Passage last = exchange.getRequiredAttribute(ATTRIBUTE);
          Attempt present = last.attempt;
          Permit used = present == null ? null : present.permit();
          if (used != null && last.refusal == null) {
            last.setup.fields().addTo(response.getHeaders(), used.quota());
          }
          return Mono.empty();
        });
  }
}
