package dev.windowlimit.autoconfigure;

import dev.windowlimit.internal.config.Durations;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.engine.ChannelStatus;
import dev.windowlimit.policy.RefusedException;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** {@code /actuator/windowlimit}: shows the channels, and steers them for all gateways. */
@WebEndpoint(id = "windowlimit", defaultAccess = Access.READ_ONLY)
final class WindowLimitEndpoint {

  private static final Duration DEFAULT_PAUSE = Duration.ofMinutes(10);
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(1);
  private static final Duration LONGEST_PAUSE = Duration.ofDays(1);

  private static final String NOT_DONE = "Redis cannot be reached. Nothing was changed.";
  private static final String NOT_CONFIRMED =
      "Redis did not answer. The change may have been made, or be made when Redis is back.";

  private static final Log log = LogFactory.getLog(WindowLimitEndpoint.class);

  private final ChannelRegistry registry;

  WindowLimitEndpoint(ChannelRegistry registry) {
    this.registry = registry;
  }

  @ReadOperation
  public Mono<Map<String, Object>> channels() {
    return Flux.fromIterable(registry.all())
        .sort(Comparator.comparing(limiter -> limiter.channel().id()))
        .flatMapSequential(WindowLimitEndpoint::report)
        .collectList()
        .map(reports -> Map.of("channels", reports));
  }

  @ReadOperation
  public Mono<WebEndpointResponse<Object>> channel(@Selector String channel) {
    return find(channel)
        .map(limiter -> report(limiter).map(WebEndpointResponse<Object>::new))
        .orElseGet(() -> unknown(channel));
  }

  /** Spring's annotation is the only one that makes a parameter optional on Boot 3.5 and 4. */
  @WriteOperation
  @SuppressWarnings("deprecation")
  public Mono<WebEndpointResponse<Object>> steer(
      @Selector String channel,
      @Selector String action,
      @org.springframework.lang.Nullable String duration) {
    ChannelLimiter limiter = find(channel).orElse(null);
    if (limiter == null) {
      return unknown(channel);
    }
    return switch (action) {
      case "pause" -> duration == null ? pause(limiter, DEFAULT_PAUSE) : pause(limiter, duration);
      case "resume", "reset" ->
          duration != null
              ? badRequest("Only pause takes a duration.")
              : command(
                  limiter, action, action.equals("resume") ? limiter::resume : limiter::reset);
      default -> badRequest("The action is '" + action + "'. Write pause, resume or reset.");
    };
  }

  private static Mono<WebEndpointResponse<Object>> pause(ChannelLimiter limiter, String duration) {
    try {
      return pause(limiter, Durations.parse(duration, SHORTEST_PAUSE, LONGEST_PAUSE));
    } catch (IllegalArgumentException e) {
      return badRequest("The duration is '" + duration + "'. " + e.getMessage());
    }
  }

  private static Mono<WebEndpointResponse<Object>> pause(ChannelLimiter limiter, Duration pause) {
    return command(limiter, "pause for " + Durations.format(pause), () -> limiter.pause(pause));
  }

  /** Reads first: a limiter keeps a command until Redis is back, and a late reset would do harm. */
  private static Mono<WebEndpointResponse<Object>> command(
      ChannelLimiter limiter, String what, Supplier<CompletableFuture<ChannelStatus>> command) {
    return ask(limiter::status)
        .flatMap(
            reachable -> {
              log.info("Actuator asks channel '" + limiter.channel().id() + "' to " + what + ".");
              return ask(command)
                  .map(status -> new WebEndpointResponse<Object>(ChannelReport.of(status)))
                  .onErrorResume(RefusedException.class, e -> unavailable(NOT_CONFIRMED));
            })
        .onErrorResume(RefusedException.class, e -> unavailable(NOT_DONE));
  }

  private static Mono<Map<String, Object>> report(ChannelLimiter limiter) {
    return ask(limiter::status)
        .map(ChannelReport::of)
        .onErrorResume(RefusedException.class, e -> Mono.just(ChannelReport.withoutRedis(limiter)));
  }

  /** The answer comes on the limiter's one thread, which is no place to write JSON. */
  private static Mono<ChannelStatus> ask(Supplier<CompletableFuture<ChannelStatus>> call) {
    return Mono.fromFuture(call, true).publishOn(Schedulers.parallel());
  }

  /** By id, which tells a route's channel from a named one, or else by name. */
  private Optional<ChannelLimiter> find(String channel) {
    return registry.all().stream()
        .filter(limiter -> limiter.channel().id().equals(channel))
        .findFirst()
        .or(
            () ->
                registry.all().stream()
                    .filter(g -> g.channel().name().equals(channel))
                    .findFirst());
  }

  private static Mono<WebEndpointResponse<Object>> unknown(String channel) {
    return problem(WebEndpointResponse.STATUS_NOT_FOUND, "There is no channel '" + channel + "'.");
  }

  private static Mono<WebEndpointResponse<Object>> badRequest(String detail) {
    return problem(WebEndpointResponse.STATUS_BAD_REQUEST, detail);
  }

  private static Mono<WebEndpointResponse<Object>> unavailable(String detail) {
    return problem(WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE, detail);
  }

  private static Mono<WebEndpointResponse<Object>> problem(int status, String detail) {
    return Mono.just(new WebEndpointResponse<>(Map.of("detail", detail), status));
  }
}
