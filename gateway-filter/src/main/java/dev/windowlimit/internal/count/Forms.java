package dev.windowlimit.internal.count;

import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.core.codec.DecodingException;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.codec.multipart.DefaultPartHttpMessageReader;
import org.springframework.http.codec.multipart.FormFieldPart;
import org.springframework.http.codec.multipart.Part;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.util.StringUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.function.Tuple2;
import reactor.util.function.Tuples;

/**
 * Finds fields in a query string or a form. Only the wanted values are decoded, so the text of a
 * message may be in any state.
 */
final class Forms {

  private static final char UNDECODABLE = 0xFFFD;

  private static final int MULTIPART_BUFFER_SIZE = 2048;

  /**
   * Spring signals a cut-off multipart body twice, and Reactor would log the second as an error.
   */
  private static final Context NO_SECOND_ERROR =
      Context.of("reactor.onErrorDropped.local", (Consumer<Throwable>) error -> {});

  private final Predicate<String> wanted;
  private final BiConsumer<String, String> found;

  /** Gives the name and value of each wanted field to {@code found}, in their order. */
  Forms(Predicate<String> wanted, BiConsumer<String, String> found) {
    this.wanted = wanted;
    this.found = found;
  }

  static boolean isMultipart(HttpHeaders headers) {
    return StringUtils.startsWithIgnoreCase(
        headers.getFirst(HttpHeaders.CONTENT_TYPE), "multipart/");
  }

  void readQuery(@Nullable String rawQuery) {
    if (rawQuery != null) {
      readUrlEncoded(rawQuery, StandardCharsets.UTF_8);
    }
  }

  /** Reads a form. A multipart one must be read off the event loop. */
  void readBody(ServerHttpRequest request, List<byte[]> body) {
    byte[] whole = Chunks.join(body);
    Charset charset = charset(request.getHeaders(), StandardCharsets.UTF_8);
    if (isMultipart(request.getHeaders())) {
      readMultipart(request, whole, charset);
    } else {
      readUrlEncoded(new String(whole, charset), charset);
    }
  }

  private void readUrlEncoded(String form, Charset charset) {
    int start = !form.isEmpty() && form.charAt(0) == Blanks.BYTE_ORDER_MARK ? 1 : 0;
    while (start < form.length()) {
      int ampersand = form.indexOf('&', start);
      int end = ampersand < 0 ? form.length() : ampersand;
      int equals = start;
      while (equals < end && form.charAt(equals) != '=') {
        equals++;
      }
      String name = decode(form.substring(start, equals), charset).strip();
      if (wanted.test(name)) {
        report(name, decode(form.substring(Math.min(equals + 1, end), end), charset));
      }
      start = end + 1;
    }
  }

  private void readMultipart(ServerHttpRequest request, byte[] body, Charset charset) {
    Flux<Part> parts = parts(request, body);
    // Spring takes a field with no charset for UTF-8, which loses its bytes. A twin of the body,
    // with a character for each byte, carries them through.
    Flux<Tuple2<Part, Part>> twins =
        charset.equals(StandardCharsets.UTF_8)
            ? parts.map(part -> Tuples.of(part, part))
            : parts.zipWith(parts(request, widened(body)), 1, Tuples::of);
    try {
      twins
          .filter(twin -> wanted.test(twin.getT1().name()))
          .concatMap(twin -> readPart(twin.getT1(), twin.getT2(), charset))
          .contextWrite(NO_SECOND_ERROR)
          .blockLast();
    } catch (DecodingException | IllegalStateException | IllegalArgumentException broken) {
      throw new RefusedException(
          Reason.INVALID,
          broken instanceof DataBufferLimitException
              ? "A part of the multipart form has headers that are too long."
              : "The body is not a whole, valid multipart form with its Content-Type's boundary.");
    }
  }

  private static byte[] widened(byte[] body) {
    return new String(body, StandardCharsets.ISO_8859_1).getBytes(StandardCharsets.UTF_8);
  }

  private static Flux<Part> parts(ServerHttpRequest request, byte[] body) {
    ServerHttpRequest message =
        new ServerHttpRequestDecorator(request) {
          @Override
          public Flux<DataBuffer> getBody() {
            return Flux.fromIterable(wholeLines(body));
          }
        };
    DefaultPartHttpMessageReader reader = new DefaultPartHttpMessageReader();
    reader.setMaxInMemorySize(-1); // The body is on the heap already: no temporary files.
    reader.setMaxParts(-1); // A part for each recipient is common.
    return reader.read(ResolvableType.forClass(Part.class), message, Map.of());
  }

  /**
   * Cuts the body into small buffers, since Spring's parser recurses for each part in a buffer, and
   * only after a line, since it fails on a buffer that starts at the last byte of a boundary.
   */
  private static List<DataBuffer> wholeLines(byte[] body) {
    List<DataBuffer> buffers = new ArrayList<>();
    int start = 0;
    while (start < body.length) {
      int end = Math.min(start + MULTIPART_BUFFER_SIZE, body.length);
      while (end < body.length && body[end - 1] != '\n') {
        end++;
      }
      ByteBuffer lines = ByteBuffer.wrap(body, start, end - start);
      buffers.add(DefaultDataBufferFactory.sharedInstance.wrap(lines));
      start = end;
    }
    return buffers;
  }

  private Mono<String> readPart(Part part, Part twin, Charset ofRequest) {
    Charset charset = charset(part.headers(), ofRequest);
    Charset bySpring = charset(part.headers(), StandardCharsets.UTF_8);
    Mono<String> value =
        charset.equals(bySpring)
            ? text(part, charset)
            : text(twin, bySpring)
                .map(wide -> new String(wide.getBytes(StandardCharsets.ISO_8859_1), charset));
    return value.doOnNext(text -> report(part.name(), text));
  }

  /** A field's content is its value encoded again, with question marks for what was not valid. */
  private static Mono<String> text(Part part, Charset charset) {
    return part instanceof FormFieldPart field
        ? Mono.just(field.value())
        : DataBufferUtils.join(part.content()).map(content -> content.toString(charset));
  }

  private void report(String name, String value) {
    // What could not be decoded may have been a separator.
    if (value.indexOf(UNDECODABLE) >= 0) {
      throw new RefusedException(
          Reason.INVALID,
          "The field " + name + " is not valid text. Send UTF-8, or state a form's charset.");
    }
    found.accept(name, value);
  }

  private static String decode(String text, Charset charset) {
    try {
      return URLDecoder.decode(text, charset);
    } catch (IllegalArgumentException broken) {
      throw new RefusedException(
          Reason.INVALID, "The form is not URL-encoded: a % lacks its two hexadecimal digits.");
    }
  }

  private static Charset charset(HttpHeaders headers, Charset otherwise) {
    try {
      return Charsets.declared(headers.getFirst(HttpHeaders.CONTENT_TYPE), otherwise);
    } catch (IllegalArgumentException broken) {
      throw new RefusedException(
          Reason.INVALID, "The form's Content-Type is malformed or names an unknown charset.");
    }
  }
}
