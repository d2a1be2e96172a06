package dev.windowlimit.internal.reply;

import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Refusal;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.json.JsonFactory;

/** A refusal as an HTTP answer with problem details (RFC 9457). */
public final class Problem {

  public static final int TOO_MANY_REQUESTS = 429;

  private static final JsonFactory JSON = new JsonFactory();
  private static final String TYPES = "https://iana.org/assignments/http-problem-types#";

  private record Kind(int status, String type, String title) {}

  private record Written(Refusal refusal, ByteBuffer json) {

    boolean isFor(Refusal other) {
      return refusal.reason() == other.reason()
          && refusal.detail().equals(other.detail())
          && refusal.limits().equals(other.limits())
          && refusal.recipients().equals(other.recipients());
    }
  }

  /** A flood gets the same body over and over. */
  private static volatile @Nullable Written last;

  private Problem() {}

  public static int statusOf(Refusal refusal) {
    return kindOf(refusal).status();
  }

  public static Mono<Void> write(Refusal refusal, ServerHttpResponse response) {
    byte[] body = bodyOf(refusal);
    HttpHeaders headers = response.getHeaders();
    headers.set(HttpHeaders.CONTENT_TYPE, MediaType.APPLICATION_PROBLEM_JSON_VALUE);
    headers.setContentLength(body.length);
    Duration retryAfter = refusal.retryAfter();
    if (retryAfter != null) {
      headers.set(
          HttpHeaders.RETRY_AFTER, Long.toString(Timing.seconds(Timing.micros(retryAfter))));
    }
    return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
  }

  private static Kind kindOf(Refusal refusal) {
    return switch (refusal.reason()) {
      case QUOTA_EXCEEDED -> new Kind(429, TYPES + "quota-exceeded", "Quota Exceeded");
      case REDUCED_CAPACITY ->
          new Kind(429, TYPES + "temporary-reduced-capacity", "Temporary Reduced Capacity");
      case INVALID -> new Kind(400, "about:blank", "Bad Request");
      case TOO_SLOW -> new Kind(408, "about:blank", "Request Timeout");
      case TOO_LARGE -> new Kind(413, "about:blank", "Content Too Large");
      case UNAVAILABLE -> new Kind(503, "about:blank", "Service Unavailable");
    };
  }

  private static byte[] bodyOf(Refusal refusal) {
    Written known = last;
    if (known == null || !known.isFor(refusal)) {
      known = new Written(refusal, ByteBuffer.wrap(toJson(refusal)));
      last = known;
    }
    return known.json().array();
  }

  private static byte[] toJson(Refusal refusal) {
    Kind kind = kindOf(refusal);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream(256);
    try (JsonGenerator json = JSON.createGenerator(ObjectWriteContext.empty(), bytes)) {
      json.writeStartObject();
      json.writeStringProperty("type", kind.type());
      json.writeStringProperty("title", kind.title());
      json.writeNumberProperty("status", kind.status());
      json.writeStringProperty("detail", refusal.detail());
      if (!refusal.limits().isEmpty()) {
        json.writeArrayPropertyStart("violated-policies");
        refusal.limits().forEach(json::writeString);
        json.writeEndArray();
      }
      if (!refusal.recipients().isEmpty()) {
        json.writeArrayPropertyStart("recipients");
        refusal.recipients().forEach(position -> json.writeNumber(position.intValue()));
        json.writeEndArray();
      }
      json.writeEndObject();
    }
    return bytes.toByteArray();
  }
}
