package dev.windowlimit.internal.count;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;

/** The charset that a {@code Content-Type} declares. */
final class Charsets {

  private Charsets() {}

  /** Throws {@link IllegalArgumentException} for a malformed type or an unknown charset. */
  static Charset declared(@Nullable String contentType, Charset otherwise) {
    return StringUtils.hasLength(contentType)
        ? Objects.requireNonNullElse(MediaType.parseMediaType(contentType).getCharset(), otherwise)
        : otherwise;
  }

  /** JSON is UTF-8 unless it clearly says otherwise. The usual types are not even parsed. */
  static Charset ofJson(@Nullable String contentType) {
    if (contentType == null
        || contentType.indexOf(';') < 0
        || StringUtils.endsWithIgnoreCase(contentType, "charset=utf-8")) {
      return StandardCharsets.UTF_8;
    }
    try {
      return declared(contentType, StandardCharsets.UTF_8);
    } catch (IllegalArgumentException unusable) {
      return StandardCharsets.UTF_8;
    }
  }

  /**
   * Whether the name leaves the byte order open. Java would assume big-endian, and .NET sends
   * little-endian with no mark, so these are left to Jackson, which tells them apart.
   */
  static boolean hasOpenByteOrder(Charset charset) {
    return charset.name().equals("UTF-16") || charset.name().equals("UTF-32");
  }
}
