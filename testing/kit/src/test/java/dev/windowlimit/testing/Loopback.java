package dev.windowlimit.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** The only address that tests listen on or connect to. */
public final class Loopback {
  public static final String HOST = "127.0.0.1";

  private static final Set<Integer> GIVEN = ConcurrentHashMap.newKeySet();

  private Loopback() {}

  /**
   * Returns a free port, never the same one twice. It lies below the range that the system uses for
   * outgoing connections, so none of those takes it while its server is down.
   */
  public static int freePort() {
    IOException last = new IOException("No free port");
    for (int attempt = 0; attempt < 100; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(12_000, 32_000);
      try (ServerSocket socket = new ServerSocket()) {
        socket.bind(new InetSocketAddress(HOST, port));
        if (GIVEN.add(port)) {
          return port;
        }
      } catch (IOException taken) {
        last = taken;
      }
    }
    throw new UncheckedIOException(last);
  }
}
