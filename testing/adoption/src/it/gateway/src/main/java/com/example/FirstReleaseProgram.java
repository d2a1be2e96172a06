package com.example;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.policy.WhenRedisFails;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Profile;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;

/**
 * Uses all that the first release's docs/java.md names. Users have programs like this one, so a
 * change to the library that needs a change here breaks them.
 */
@Profile("first-release")
@RestController
class FirstReleaseProgram {
  private static final Map<String, Sender> SENDERS =
      Map.of(
          "plain", Sender.named("plain"),
          "campaigns", Sender.named("campaigns").withMaxWait(Duration.ofSeconds(30)),
          "codes", Sender.named("codes").withPriority(Priority.HIGH),
          "alarms", Sender.named("alarms").withWhenRedisFails(new WhenRedisFails.Allow()),
          "trial", Sender.named("trial").withDryRun(true));

  record Outcome(
      String reply,
      Refusal.Reason reason,
      Long retryAfterSeconds,
      List<String> limits,
      List<Integer> recipients) {}

  private final WindowLimiter limiter;
  private final String provider;
  private final WebClient client;

  FirstReleaseProgram(WindowLimiter limiter, @Value("${provider}") String provider) {
    this.limiter = limiter;
    this.provider = provider;
    this.client = WebClient.create(provider);
  }

  @Bean
  RouteLocator routes(RouteLocatorBuilder builder, WindowLimitGatewayFilterFactory windowLimit) {
    return builder
        .routes()
        .route(
            "codes",
            route ->
                route
                    .path("/codes")
                    .filters(f ->
                        windowLimit.addTo(
                            f, c -> c.channel("sms").recipients("json:to").priority(Priority.HIGH)))
                    .uri(provider))
        .build();
  }

  @PostMapping("/send/{channel}/{sender}")
  Mono<Outcome> send(
      @PathVariable String channel,
      @PathVariable String sender,
      @RequestParam(defaultValue = "1") long messages,
      @RequestParam(required = false) List<String> to,
      @RequestParam(required = false) String system) {
    Demand demand = to == null ? Demand.of(messages) : Demand.to(to);
    if (system != null) {
      demand = demand.per("header:X-System", system);
    }
    Mono<String> send = client.post().uri("/" + channel).retrieve().bodyToMono(String.class);
    return limiter
        .send(channel, SENDERS.get(sender), demand, send)
        .map(reply -> new Outcome(reply, null, null, null, null))
        .onErrorResume(RefusedException.class, refused -> Mono.just(outcome(refused.refusal())));
  }

  private static Outcome outcome(Refusal refusal) {
    Duration retryAfter = refusal.retryAfter();
    return new Outcome(
        null,
        refusal.reason(),
        retryAfter == null ? null : retryAfter.toSeconds(),
        refusal.limits(),
        refusal.recipients());
  }
}
