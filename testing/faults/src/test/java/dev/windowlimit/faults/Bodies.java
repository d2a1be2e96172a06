package dev.windowlimit.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.stream.LongStream;
import java.util.zip.GZIPOutputStream;

/** Request bodies for the routes that read {@code json:to} or {@code form:to}. */
final class Bodies {
  static final String FORM = "multipart/form-data; boundary=part";

  private Bodies() {}

  static byte[] recipients(long first, int count) {
    return LongStream.range(first, first + count)
        .mapToObj(number -> "\"user-" + number + "\"")
        .collect(joining(",", "{\"to\":[", "]}"))
        .getBytes(UTF_8);
  }

  /** One recipient, and a text that brings the body to about this size. */
  static byte[] padded(int bytes) {
    return ("{\"to\":\"someone\",\"text\":\"" + "x".repeat(bytes) + "\"}").getBytes(UTF_8);
  }

  static byte[] nested(int depth) {
    return ("{\"to\":" + "[".repeat(depth) + "\"someone\"" + "]".repeat(depth) + "}")
        .getBytes(UTF_8);
  }

  /** A multipart form with one recipient among its parts. */
  static byte[] form(int parts) {
    String part = "--part\r\nContent-Disposition: form-data; name=%s\r\n\r\n1\r\n";
    return (part.formatted("x").repeat(parts - 1) + part.formatted("to") + "--part--\r\n")
        .getBytes(UTF_8);
  }

  /** A body of about 300 KB that inflates to 300 MB, more than a gateway's heap. */
  static byte[] inflating() {
    return gzipped(300);
  }

  /** One recipient and so many megabytes of blanks, compressed. */
  static byte[] gzipped(int megabytes) {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (GZIPOutputStream out = new GZIPOutputStream(packed)) {
      out.write("{\"to\":\"someone\"".getBytes(UTF_8));
      byte[] megabyte = " ".repeat(1 << 20).getBytes(UTF_8);
      for (int i = 0; i < megabytes; i++) {
        out.write(megabyte);
      }
      out.write('}');
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return packed.toByteArray();
  }
}
