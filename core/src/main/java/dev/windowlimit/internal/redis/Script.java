package dev.windowlimit.internal.redis;

import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.springframework.core.io.ClassPathResource;

/** A Lua script, read once. */
public final class Script {

  /** Decides requests. {@link Exchange} writes its arguments and reads its reply. */
  static final Script WINDOW = new Script("window.lua");

  /** Makes keys last longer, for {@link Prolonging}. */
  static final Script PROLONG = new Script("prolong.lua");

  private final byte[] text;
  private final String digest;

  private Script(String file) {
    try {
      text = new ClassPathResource(file, Script.class).getContentAsByteArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    digest = Base16.digest(text);
  }

  byte[] text() {
    return text;
  }

  String digest() {
    return digest;
  }
}
