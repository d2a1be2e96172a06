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
      "call channel lag order gateways shared-log shared-windows loss history stores first-release"
          + " per-windows prefetch decide reply main";

  /** Decides requests. */
  static final Script WINDOW = withConstants(joinParts());

  /** Removes a channel's expired keys. */
  static final Script SWEEP = withConstants(read("records") + read("sweep"));

  /** Says which channels are due for that. */
  static final Script CHANNELS = withConstants(read("channels"));

  final byte[] text;
  final String digest;

  private Script(String source) {
    text = source.getBytes(UTF_8);
    digest = Base16.digest(text);
  }

  private static Script withConstants(String body) {
    StringBuilder lua = new StringBuilder();
    // Sorted, so that all gateways load the same text.
    new TreeMap<>(Timing.OF_SCRIPT)
        .forEach((name, micros) -> {
          if (body.contains(name)) {
            lua.append("local " + name + " = " + micros + "\n");
          }
        });
    return new Script(lua + body);
  }

  private static String joinParts() {
    // Lua binds the basics faster from an enclosing function: it saves 5% of a small call.
    StringBuilder lua = new StringBuilder(read("records"));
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
