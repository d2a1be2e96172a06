package dev.windowlimit.demo;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.cacheRequestBody;

import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntConsumer;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Stands ahead of both limiters and measures their traffic for the page in the same way. */
@Component
final class TrafficFilter implements GlobalFilter, Ordered {

  private final Map<Lane, Traffic> lanes =
      Lane.ALL.stream().collect(toMap(lane -> lane, _ -> new Traffic()));

  Traffic traffic(Lane lane) {
    return requireNonNull(lanes.get(lane));
  }

  @Override
  public int getOrder() {
    return 0;
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
    Lane lane = Lane.of(exchange.getRequest().getPath().value()).orElse(null);
    if (lane == null) {
      return chain.filter(exchange);
    }
    Traffic traffic = traffic(lane);
    ServerWebExchange counted =
        counting(exchange, lane.provider(), m -> traffic.offer(exchange, m, System.nanoTime()));
    // The stock limiter refuses without reading the body, which would leave it uncounted.
    Mono<Void> answered =
        lane.stock()
            ? cacheRequestBody(counted, read -> chain.filter(with(counted, read)))
            : chain.filter(counted);
    return answered.doFinally(signal -> {
      String outcome = exchange.getResponse().getHeaders().getFirst(StandIns.OUTCOME_HEADER);
      boolean refused = outcome == null && signal != SignalType.CANCEL;
      traffic.finish(exchange, refused, System.nanoTime());
    });
  }

  /** Only watches the body go by, so that the limiter's own size and time limits still apply. */
  private static ServerWebExchange counting(
      ServerWebExchange exchange, Provider provider, IntConsumer onCount) {
    ServerHttpRequest request = exchange.getRequest();
    List<String> inQuery = request.getQueryParams().get(provider.recipientsField);
    if (inQuery != null) {
      onCount.accept(Provider.count(inQuery.stream().filter(Objects::nonNull)));
      return exchange;
    }
    return with(
        exchange,
        new ServerHttpRequestDecorator(request) {
          @Override
          public Flux<DataBuffer> getBody() {
            var copy = new ByteArrayOutputStream();
            return super.getBody()
                .doOnNext(part -> copy.writeBytes(part.toString(ISO_8859_1).getBytes(ISO_8859_1)))
                .doOnComplete(() -> onCount.accept(provider.countInBody(copy.toByteArray())));
          }
        });
  }

  private static ServerWebExchange with(ServerWebExchange exchange, ServerHttpRequest request) {
    return exchange.mutate().request(request).build();
  }
}
