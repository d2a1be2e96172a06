package dev.windowlimit.internal.filter;

import dev.windowlimit.internal.body.Body;
import dev.windowlimit.internal.body.BodyReader;
import dev.windowlimit.internal.body.Connections;
import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.engine.Arrival;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.reply.AnswerPeek;
import dev.windowlimit.internal.reply.BackOff;
import dev.windowlimit.internal.reply.LingeringClose;
import dev.windowlimit.internal.reply.Problem;
import dev.windowlimit.internal.reply.ReplyStart;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import java.util.Objects;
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

/** One request's way from a route's filter to the provider, over all its attempts. */
final class Passage implements Recount {

  /** All passages of one request. */
  interface Group {
    void promiseFields(ServerHttpResponse response);

    void refused();
  }

  private final ServerWebExchange exchange;
  private final LimitedRoute route;
  private final ChannelLimiter limiter;
  private final Group all;
  private final Executor eventLoop;
  private volatile LimitedRoute.Setup setup;
  private volatile Body body = Body.EMPTY;
  private volatile @Nullable Arrival arrival;
  private volatile @Nullable Demand demand;
  private volatile @Nullable Attempt attempt;
  private volatile @Nullable Refusal refusal;
  private volatile boolean forwarded;

  Passage(ServerWebExchange exchange, LimitedRoute route, ChannelLimiter limiter, Group all) {
    this.exchange = exchange;
    this.route = route;
    this.limiter = limiter;
    this.all = all;
    this.setup = route.setupFor(limiter.channel());
    Connection connection = Connections.of(exchange.getRequest());
    this.eventLoop =
        connection != null
            ? connection.channel().eventLoop()
            : task -> Schedulers.parallel().schedule(task);
  }

  /** Runs the rest under the present attempt, or under a new one if that has been used. */
  Mono<Void> pass(boolean routing, Mono<Void> rest) {
    // Deferred, since a permit that is taken for a chain which never runs would stay in flight.
    return Mono.defer(() -> {
      Attempt present = attempt;
      if (present == null || !present.covers(routing)) {
        // Each attempt has a max-wait of its own.
        arrival = arrive();
        return nextAttempt(next -> pass(routing, rest));
      }
      return present.run(
          routing ? rest.contextWrite(context -> SendObserver.with(context, present)) : rest);
    });
  }

  /** Whether the request has been passed on, and has not gone to a circuit breaker's fallback. */
  boolean isUnderWay() {
    Attempt present = attempt;
    return present != null && !present.fellBack();
  }

  void forwarded() {
    forwarded = true;
  }

  LimitedRoute route() {
    return route;
  }

  LimitedRoute.Setup setup() {
    return setup;
  }

  /** Counts the request, whose max-wait begins now that its body is whole. */
  Mono<Demand> count(Body read) {
    body = read;
    arrival = arrive();
    return read();
  }

  private Arrival arrive() {
    long paid = body.size() + BodyReader.bytesReadAhead(exchange) + recipientBytes();
    return limiter.arrive(route.sender(), () -> ExchangeSize.of(exchange.getRequest()), paid);
  }

  /** They are kept for a retry and for the permit, so a slow provider makes them pile up. */
  private long recipientBytes() {
    Demand counted = demand;
    return counted == null ? 0 : Arrival.bytesOf(counted.recipients());
  }

  private Mono<Demand> read() {
    Arrival since = Objects.requireNonNull(arrival);
    return setup.reader().read(exchange, body, work -> limiter.countInTurn(since, work));
  }

  /** Waits for the first attempt's permit, then goes on with the chain. */
  Mono<Void> admit(ServerWebExchange onward, GatewayFilterChain chain, Demand counted) {
    demand = counted;
    return goOn(onward, chain);
  }

  /** Goes on with the chain. A request that was not counted, as in a dry run, needs no permit. */
  Mono<Void> goOn(ServerWebExchange onward, GatewayFilterChain chain) {
    return nextAttempt(first -> {
      Mono<Void> send = first.run(chain.filter(watchingAnswers(onward)));
      return limiter.holding(recipientBytes(), route.sender(), send);
    });
  }

  private Mono<Void> nextAttempt(Function<Attempt, Mono<Void>> proceed) {
    Demand counted = demand;
    if (counted == null) {
      return proceed.apply(beginAttempt(null, limiter.dryRun()));
    }
    refusal = null;
    return limiter
        .acquire(Objects.requireNonNull(arrival), counted, this, eventLoop)
        .flatMap(decision -> {
          if (decision instanceof Decision.Refused refused) {
            return refuse(refused.refusal());
          }
          Permit permit = (Permit) decision;
          all.promiseFields(exchange.getResponse());
          return permit.begin() ? proceed.apply(beginAttempt(permit, limiter)) : Mono.empty();
        });
  }

  private Attempt beginAttempt(@Nullable Permit permit, ChannelLimiter backingOff) {
    ReplyWatch replies = new ReplyWatch(exchange, backOff(), backingOff);
    Attempt next =
        new Attempt(exchange, permit, replies, () -> !forwarded && route.onlyStockFiltersFollow);
    attempt = next;
    return next;
  }

  private BackOff backOff() {
    return route.setupFor(limiter.channel()).backOff();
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
              setup = route.setupFor(channel);
              return read();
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
    limiter.refusedUncounted(route.sender(), cause);
    return refuse(cause);
  }

  // As with a provider's reply, only the status is set here: outer filters may yet change the
  // answer, or try again, and they need a response that is not committed.
  <T> Mono<T> refuse(Refusal cause) {
    refusal = cause;
    all.refused();
    exchange.getResponse().setStatusCode(HttpStatusCode.valueOf(Problem.statusOf(cause)));
    return Mono.empty();
  }

  void answeredByLimiter() {
    Attempt present = attempt;
    if (present != null) {
      present.refused();
    }
  }

  boolean isRefused() {
    return refusal != null;
  }

  Mono<Void> writeRefusal(ServerHttpResponse response) {
    Refusal cause = Objects.requireNonNull(refusal);
    if (Problem.statusOf(cause) == Problem.TOO_MANY_REQUESTS) {
      setup.fields().addTo(response.getHeaders(), cause.quota());
    }
    return Problem.write(cause, response);
  }

  void addFields(ServerHttpResponse response) {
    Attempt present = attempt;
    Permit used = present == null ? null : present.permit();
    if (used != null && refusal == null) {
      setup.fields().addTo(response.getHeaders(), used.quota());
    }
  }
}
