package dev.windowlimit.benchmark.gateway;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import reactor.core.publisher.Mono;

/** The route filters that the benchmarks need beside the gateway's and the starter's. */
final class Filters {
  private Filters() {}

  /** The least that a filter around a peer can do: forward, or answer a bare 429. */
  @Component
  static final class Peer extends AbstractGatewayFilterFactory<Peer.Arguments> {
    record Arguments(Contender contender, Rule rule) {}

    private final ObjectProvider<Peers> peers;

    Peer(ObjectProvider<Peers> peers) {
      super(Arguments.class);
      this.peers = peers;
    }

    @Override
    public GatewayFilter apply(Arguments arguments) {
      Decision decision =
          peers.getObject().decisions(arguments.contender(), arguments.rule()).getFirst();
      return (exchange, chain) ->
          decision
              .ask()
              .flatMap(passed -> {
                if (passed) {
                  return chain.filter(exchange);
                }
                exchange.getResponse().setStatusCode(HttpStatus.TOO_MANY_REQUESTS);
                return exchange.getResponse().setComplete();
              });
    }
  }

  /** Drops the body and never answers, which shows what an open request costs by itself. */
  @Component
  static final class Hold extends AbstractGatewayFilterFactory<Object> {
    @Override
    public GatewayFilter apply(Object none) {
      return (exchange, _) ->
          exchange.getRequest().getBody().doOnNext(DataBufferUtils::release).then(Mono.never());
    }
  }

  /** Gives the request a principal. */
  @Component
  static final class SignIn extends AbstractGatewayFilterFactory<Object> {
    @Override
    public GatewayFilter apply(Object none) {
      return (exchange, chain) ->
          chain.filter(exchange.mutate().principal(Mono.just(() -> "billing")).build());
    }
  }
}
