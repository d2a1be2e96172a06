package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Limit;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** Keeps the keys of a {@code per} limit from expiring by a window that has been made longer. */
public final class Prolonging {

  private static final Log LOG = LogFactory.getLog(Prolonging.class);
  private static final String FIRST_AND_LAST_CURSOR = "0";

  /** Keys outlive their old window by a minute, so later attempts would come too late. */
  private static final Retry WHILE_IT_MATTERS = Retry.fixedDelay(60, Duration.ofSeconds(1));

  private Prolonging() {}

  /** Walks over the limit's keys in the background, a few hundred to a call. */
  public static void start(ScriptRunner redis, Keys keys, Limit limit, Duration life) {
    String pattern = keys.perPrefix(limit).replaceAll("[\\\\*?\\[\\]]", "\\\\$0") + "*";
    Function<String, Mono<String>> step =
        cursor -> step(redis, keys, cursor, pattern, "" + life.toMillis());
    step.apply(FIRST_AND_LAST_CURSOR)
        .expand(cursor -> cursor.equals(FIRST_AND_LAST_CURSOR) ? Mono.empty() : step.apply(cursor))
        .subscribe(
            null,
            error ->
                LOG.warn(
                    ("Limit '%s' has a longer window now, but what was sent before may be forgotten"
                            + " when the old one ends. Allow the Redis commands SCAN and PTTL. Cause: %s")
                        .formatted(limit.name(), error.getMessage())));
  }

  private static Mono<String> step(ScriptRunner redis, Keys keys, String... texts) {
    byte[][] names = {keys.state().getBytes(UTF_8)};
    byte[][] arguments = Stream.of(texts).map(text -> text.getBytes(UTF_8)).toArray(byte[][]::new);
    return Mono.fromCompletionStage(() -> redis.run(Script.PROLONG, names, arguments))
        .retryWhen(WHILE_IT_MATTERS)
        .map(reply -> new String(reply, UTF_8))
        .flatMap(
            text -> text.matches("\\d+") ? Mono.just(text) : Mono.error(new RedisException(text)));
  }
}
