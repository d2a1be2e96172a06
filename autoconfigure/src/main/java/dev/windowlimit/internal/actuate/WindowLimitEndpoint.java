package dev.windowlimit.internal.actuate;

import dev.windowlimit.internal.config.Durations;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.engine.ChannelStatus;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;

/**
 * {@code /actuator/windowlimit}: shows the channels, and steers them for all gateways. It blocks,
 * since Spring MVC ignores a status inside a {@code Mono}. WebFlux calls it where it may block.
 */
@WebEndpoint(id = "windowlimit", defaultAccess = Access.READ_ONLY)
public final class WindowLimitEndpoint {

  private static final String DEFAULT_PAUSE = "10m";
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(1);
  private static final Duration LONGEST_PAUSE = Duration.ofDays(1);

  private static final String NOT_DONE = "Redis cannot be reached. Nothing was changed.";
  private static final String NOT_CONFIRMED =
      "Redis did not answer. The change may have been made, or be made when Redis is back.";

  private static final Log log = LogFactory.getLog(WindowLimitEndpoint.class);

  private final ChannelRegistry registry;

  public WindowLimitEndpoint(ChannelRegistry registry) {
    this.registry = registry;
  }

  @ReadOperation
  public Map<String, Object> channels() {
    List<CompletableFuture<Map<String, Object>>> reports =
        registry.all().stream()
            .sorted(Comparator.comparing(limiter -> limiter.channel().id()))
            .map(ChannelReport::read)
            .toList();
    return Map.of("channels", reports.stream().map(CompletableFuture::join).toList());
  }

  @ReadOperation
  public WebEndpointResponse<Object> channel(@Selector String channel) {
    return with(channel, limiter -> new WebEndpointResponse<>(ChannelReport.read(limiter).join()));
  }

  /** Spring's annotation is the only one that makes a parameter optional on Boot 3.5 and 4. */
  @WriteOperation
  @SuppressWarnings("deprecation")
  public WebEndpointResponse<Object> steer(
      @Selector String channel,
      @Selector String action,
      @org.springframework.lang.Nullable String duration) {
    return with(
        channel,
        limiter ->
            switch (action) {
              case "pause" -> pause(limiter, duration == null ? DEFAULT_PAUSE : duration);
              case "resume", "reset" ->
                  duration != null
                      ? problem(400, "Only pause takes a duration.")
                      : command(
                          limiter,
                          action,
                          action.equals("resume") ? limiter::resume : limiter::reset);
              default ->
                  problem(400, "The action is '" + action + "'. Write pause, resume or reset.");
            });
  }

  private static WebEndpointResponse<Object> pause(ChannelLimiter limiter, String duration) {
    try {
      Duration pause = Durations.parse(duration, SHORTEST_PAUSE, LONGEST_PAUSE);
      return command(limiter, "pause for " + Durations.format(pause), () -> limiter.pause(pause));
    } catch (IllegalArgumentException e) {
      return problem(400, "The duration is '" + duration + "'. " + e.getMessage());
    }
  }

  /** Reads first: a limiter keeps a command until Redis is back, and a late reset would do harm. */
  private static WebEndpointResponse<Object> command(
      ChannelLimiter limiter, String what, Supplier<CompletableFuture<ChannelStatus>> command) {
    String ifRedisFails = NOT_DONE;
    try {
      limiter.status().join();
      ifRedisFails = NOT_CONFIRMED;
      log.info("Actuator asks channel '" + limiter.channel().id() + "' to " + what + ".");
      return new WebEndpointResponse<>(ChannelReport.of(command.get().join()));
    } catch (CompletionException e) {
      return problem(503, ifRedisFails);
    }
  }

  /** Finds a channel by id, which tells a route's channel from a named one, or else by name. */
  private WebEndpointResponse<Object> with(
      String channel, Function<ChannelLimiter, WebEndpointResponse<Object>> operation) {
    List<ChannelLimiter> all = registry.all();
    return Stream.concat(
            all.stream().filter(limiter -> limiter.channel().id().equals(channel)),
            all.stream().filter(limiter -> limiter.channel().name().equals(channel)))
        .findFirst()
        .map(operation)
        .orElseGet(() -> problem(404, "There is no channel '" + channel + "'."));
  }

  private static WebEndpointResponse<Object> problem(int status, String detail) {
    return new WebEndpointResponse<>(Map.of("detail", detail), status);
  }
}
