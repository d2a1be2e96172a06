package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.Timing;
import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.TreeMap;
import org.springframework.core.io.ClassPathResource;

/** A Lua script, read once. */
public final class Script {

  /** The files in window/ that follow basics. Each may use what those before it define. */
  private static final String PARTS =
      "call channel lag order gateways shared-log shared-windows per-log per-windows prefetch decide reply main";

  /** Decides requests. */
  static final Script WINDOW = new Script(joinParts());

  /** Makes the keys of a limit last longer. */
  static final Script PROLONG = named("prolong");

  final byte[] text;
  final String digest;

  private Script(String source) {
    text = source.getBytes(UTF_8);
    digest = Base16.digest(text);
  }

  /** A script that is one file. */
  static Script named(String name) {
    return new Script(read(name));
  }

  private static String joinParts() {
    StringBuilder lua = new StringBuilder();
    // Sorted, so that all gateways load the same text.
    new TreeMap<>(Timing.OF_SCRIPT)
        .forEach((name, micros) -> lua.append("local " + name + " = " + micros + "\n"));
    // Lua binds the basics faster from an enclosing function: it saves 5% of a small call.
    lua.append(read("window/basics")).append("return (function()\n");
    for (String part : PARTS.split(" ", -1)) {
      lua.append(read("window/" + part));
    }
    return lua.append("end)()\n").toString();
  }

  private static String read(String name) {
    try {
      return new ClassPathResource(name + ".lua", Script.class).getContentAsString(UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
