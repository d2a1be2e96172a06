package dev.windowlimit.internal.count;

import dev.windowlimit.internal.body.Body;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.RefusedException;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Reads what the requests of one route carry. What it cannot count, it refuses. */
public final class DemandReader {

  private static final Mono<Demand> ONE_MESSAGE = Mono.just(Demand.of(1));

  private final Tally.Rules rules;
  private final Sources sources;

  /**
   * Makes a route's reader.
   *
   * @param per the distinct selectors in the {@code per} of the channel's limits
   * @param shareBy the selector of the caller, which a request need not have
   * @param beans finds the resolver of each {@code bean:} selector, here and now
   * @param maxBodySize the most bytes that a compressed body may inflate to
   * @param maxRecipients under a recipient cap, the most in a request: a larger one is refused
   *     before it fills the heap with strings. 0 without a cap: recipients are then only counted.
   */
  public DemandReader(
      Counting counting,
      List<Selector> per,
      @Nullable Selector shareBy,
      Function<String, KeyResolver> beans,
      int maxBodySize,
      int maxRecipients) {
    List<Selector> all =
        Stream.concat(per.stream(), Stream.ofNullable(shareBy)).distinct().toList();
    this.rules =
        new Tally.Rules(
            counting,
            new Separators(counting.separators()),
            all,
            all.stream().map(Selector::toString).toList(),
            per.size(),
            maxRecipients);
    this.sources = new Sources(rules.selectors(), beans, maxBodySize);
  }

  /** Whether there is no selector at all, so that every request is one message. */
  public boolean readsNothing() {
    return sources.isEmpty();
  }

  /**
   * Counts the request, or fails with a {@link RefusedException} that quotes none of its values.
   *
   * <p>The work is done during this call, unless a selector needs the principal or a bean, or the
   * body is large, compressed or multipart. Such work is handed to {@code offload}, which runs it
   * on another thread.
   */
  public Mono<Demand> read(
      ServerWebExchange exchange, Body body, UnaryOperator<Mono<Demand>> offload) {
    if (sources.isEmpty()) {
      return ONE_MESSAGE;
    }
    if (!sources.hasResolvers()) {
      return count(exchange, body, null, offload);
    }
    return Mono.defer(() -> {
      Tally tally = new Tally(rules);
      return sources
          .resolve(exchange, tally.targets())
          .then(Mono.defer(() -> count(exchange, body, tally, offload)));
    });
  }

  private Mono<Demand> count(
      ServerWebExchange exchange,
      Body body,
      @Nullable Tally begun,
      UnaryOperator<Mono<Demand>> offload) {
    return sources.isQuick(exchange.getRequest(), body)
        ? countNow(exchange, body, begun)
        : offload.apply(Mono.defer(() -> countNow(exchange, body, begun)));
  }

  private Mono<Demand> countNow(ServerWebExchange exchange, Body body, @Nullable Tally begun) {
    try {
      Tally tally = begun == null ? new Tally(rules) : begun;
      sources.read(exchange, body, tally.targets());
      return Mono.just(tally.demand(sources.readsBody() && body.size() == 0));
    } catch (RuntimeException failure) {
      // Not only refusals: the caller releases the body when this Mono ends.
      return Mono.error(failure);
    }
  }
}
