package dev.windowlimit.autoconfigure;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.setAlreadyRouted;

import java.io.IOException;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;

/** An application's own filters that send, or change where a request goes. */
final class LaterFilters {

  private final WebClient provider;

  LaterFilters(@Value("${provider}") String url) {
    provider = WebClient.create(url);
  }

  private static GatewayFilterFactory<Object> named(String name, GatewayFilter filter) {
    return new AbstractGatewayFilterFactory<>() {
      @Override
      public String name() {
        return name;
      }

      @Override
      public GatewayFilter apply(Object config) {
        return filter;
      }
    };
  }

  private Mono<ResponseEntity<byte[]>> call() {
    return provider.post().uri("/send").exchangeToMono(reply -> reply.toEntity(byte[].class));
  }

  @Bean
  GatewayFilterFactory<Object> replaceRoute() {
    return named(
        "ReplaceRoute",
        (exchange, chain) -> {
          Route old = exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR);
          Route other = Route.async().id("other").uri(old.getUri()).predicate(any -> true).build();
          exchange.getAttributes().put(GATEWAY_ROUTE_ATTR, other);
          return chain.filter(exchange);
        });
  }

  @Bean
  GatewayFilterFactory<Object> sendAndAnswer() {
    return named(
        "SendAndAnswer",
        (exchange, chain) ->
            call()
                .flatMap(reply -> {
                  ServerHttpResponse answer = exchange.getResponse();
                  answer.setStatusCode(reply.getStatusCode());
                  return answer.writeWith(
                      Mono.justOrEmpty(reply.getBody()).map(answer.bufferFactory()::wrap));
                }));
  }

  /** Leaves the answer uncommitted, so that {@code Retry} can repeat it. */
  @Bean
  GatewayFilterFactory<Object> sendAndSetStatus() {
    return named(
        "SendAndSetStatus",
        (exchange, chain) ->
            call()
                .doOnNext(reply -> exchange.getResponse().setStatusCode(reply.getStatusCode()))
                .then());
  }

  /** As the filters for {@code fn:} and {@code stream:} do. */
  @Bean
  GatewayFilterFactory<Object> sendAndGoOn() {
    return named(
        "SendAndGoOn",
        (exchange, chain) -> {
          setAlreadyRouted(exchange);
          return call()
              .doOnNext(reply -> exchange.getResponse().setStatusCode(reply.getStatusCode()))
              .then(chain.filter(exchange));
        });
  }

  @Bean
  GatewayFilterFactory<Object> sendAndFail() {
    return named(
        "SendAndFail",
        (exchange, chain) ->
            provider
                .post()
                .uri("/send")
                .retrieve()
                .toBodilessEntity()
                .then(Mono.error(new IllegalStateException("after the send"))));
  }

  @Bean
  GatewayFilterFactory<Object> routeTwice() {
    return named(
        "RouteTwice",
        (exchange, chain) ->
            chain
                .filter(exchange)
                .then(Mono.fromRunnable(() -> ServerWebExchangeUtils.reset(exchange)))
                .then(chain.filter(exchange)));
  }

  /** After the target's address is known. */
  @Bean
  GatewayFilterFactory<Object> answerLate() {
    return named("AnswerLate", new OrderedGatewayFilter((exchange, chain) -> Mono.empty(), 20_000));
  }

  @Bean
  RouterFunction<ServerResponse> controllers() {
    return RouterFunctions.route()
        .POST(
            "/controller",
            request ->
                call()
                    .flatMap(reply ->
                        ServerResponse.status(reply.getStatusCode())
                            .body(Mono.justOrEmpty(reply.getBody()), byte[].class)))
        .POST("/broken", request -> Mono.error(new IOException("The fallback fails too")))
        .POST("/sorry", request -> ServerResponse.status(429).bodyValue("{\"errcode\":45011}"))
        .build();
  }

  /** With this bean, the gateway applies no customizer. */
  @Bean
  HttpClient ownClient() {
    return HttpClient.create();
  }
}
