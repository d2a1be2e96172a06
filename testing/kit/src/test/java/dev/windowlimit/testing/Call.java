package dev.windowlimit.testing;

import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;

/**
 * A request that was sent, and how it ended. Times are on the scale of {@link System#nanoTime()}.
 *
 * @param status the answer's, or {@link #NO_ANSWER}
 * @param body the answer's, or the reason why there was none
 */
public record Call(
    long id,
    String url,
    int messages,
    long sentNanos,
    long endedNanos,
    int status,
    HttpHeaders headers,
    String body) {
  public static final int NO_ANSWER = 0;

  public Duration took() {
    return Duration.ofNanos(endedNanos - sentNanos);
  }
}
