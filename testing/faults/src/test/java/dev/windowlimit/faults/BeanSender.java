package dev.windowlimit.faults;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.testing.Provider;
import org.springframework.http.MediaType;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.server.HandlerFunction;
import org.springframework.web.reactive.function.server.ServerRequest;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/** Sends as an application's own code would, and answers its callers as a limited route does. */
record BeanSender(WindowLimiter limiter, String channel, WebClient provider)
    implements HandlerFunction<ServerResponse> {

  @Override
  public Mono<ServerResponse> handle(ServerRequest request) {
    String messages = request.headers().firstHeader(Provider.MESSAGES);
    var send =
        provider
            .post()
            .uri(request.path())
            .header(Provider.CALL, request.headers().firstHeader(Provider.CALL))
            .header(Provider.MESSAGES, messages)
            .retrieve()
            .toBodilessEntity();
    return limiter
        .send(channel, Sender.named(channel), Demand.of(Integer.parseInt(messages)), send)
        .flatMap(reply ->
            ServerResponse.ok()
                .header(Provider.CALL, reply.getHeaders().getFirst(Provider.CALL))
                .build())
        .onErrorResume(RefusedException.class, refused -> answer(refused.refusal()));
  }

  private static Mono<ServerResponse> answer(Refusal refusal) {
    return ServerResponse.status(refusal.reason() == Refusal.Reason.UNAVAILABLE ? 503 : 429)
        .contentType(MediaType.APPLICATION_PROBLEM_JSON)
        .header("Retry-After", String.valueOf(refusal.retryAfter().toSeconds() + 1))
        .bodyValue("{\"title\":\"" + refusal.reason() + "\"}");
  }
}
