package dev.windowlimit.demo;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Sends a fixed load to this gateway's own port, and answers with what became of it. */
@RestController
final class LoadController {

  /** Counts are messages: {@code dropped} by a provider, {@code refused} by the gateway. */
  record Result(int delivered, int dropped, int refused, long longestWaitMillis) {

    static Result of(@Nullable String outcome, int messages, long waitMillis) {
      if (outcome == null) {
        return new Result(0, 0, messages, waitMillis);
      }
      return outcome.equals("delivered")
          ? new Result(messages, 0, 0, waitMillis)
          : new Result(0, messages, 0, waitMillis);
    }

    Result plus(Result other) {
      return new Result(
          delivered + other.delivered,
          dropped + other.dropped,
          refused + other.refused,
          Math.max(longestWaitMillis, other.longestWaitMillis));
    }
  }

  private record Run(Load load, boolean stock) {}

  private static final Duration LONGEST_RUN = Duration.ofMinutes(1);

  private final Set<Run> running = ConcurrentHashMap.newKeySet();
  private final WebClient client = WebClient.create();
  private final Environment environment;

  LoadController(Environment environment) {
    this.environment = environment;
  }

  @PostMapping("/demo/load/{load}")
  Mono<Result> run(@PathVariable Load load, @RequestParam(defaultValue = "false") boolean stock) {
    var run = new Run(load, stock);
    if (!running.add(run)) {
      throw new ResponseStatusException(HttpStatus.CONFLICT, "This load is already running.");
    }
    List<Load.Send> sends = load.sends();
    return Flux.fromIterable(sends)
        .flatMap(send -> Mono.delay(send.after()).flatMap(_ -> post(send, stock)), sends.size())
        .reduce(Result::plus)
        .timeout(LONGEST_RUN)
        .doOnTerminate(() -> running.remove(run))
        .doOnCancel(() -> running.remove(run));
  }

  private Mono<Result> post(Load.Send send, boolean stock) {
    String path = new Lane(send.provider(), stock).pathPrefix() + send.action();
    return client
        .post()
        .uri(DemoGateway.url(environment) + path)
        .bodyValue(Map.of(send.provider().recipientsField, madeUpNumbers(send.messages())))
        .exchangeToMono(ClientResponse::toBodilessEntity)
        .timed()
        .map(answer ->
            Result.of(
                answer.get().getHeaders().getFirst(StandIns.OUTCOME_HEADER),
                send.messages(),
                answer.elapsed().toMillis()));
  }

  /** Drawn from so many that none reaches the cap for a phone. */
  private static List<String> madeUpNumbers(int count) {
    return ThreadLocalRandom.current()
        .longs(count, 10_000_000_000L, 10_100_000_000L)
        .mapToObj(Long::toString)
        .toList();
  }
}
