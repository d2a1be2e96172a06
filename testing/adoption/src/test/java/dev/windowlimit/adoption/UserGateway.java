package dev.windowlimit.adoption;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.ChildProcess;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.List;
import java.util.Map;

/** A user's gateway, run with {@code java -jar}. */
final class UserGateway extends ChildProcess {
  private final int port;

  private UserGateway(List<String> command, int port) {
    super(command, Map.of());
    this.port = port;
  }

  static UserGateway launch(
      UserProject project, String profile, RedisServer redis, Provider provider) {
    int port = Loopback.freePort();
    return new UserGateway(
        project.command(
            redis,
            provider,
            "--spring.profiles.active=" + profile,
            "--server.address=" + Loopback.HOST,
            "--server.port=" + port),
        port);
  }

  void awaitStart() {
    awaitLog("Started GatewayApplication");
  }

  String url(String path) {
    return "http://" + Loopback.HOST + ":" + port + path;
  }

  Call post(String path, String body) {
    return Load.to(url(path)).body(number -> body.getBytes(UTF_8)).run().getFirst();
  }

  /** The body of a successful answer. */
  String get(String path) throws IOException {
    try (InputStream body = URI.create(url(path)).toURL().openStream()) {
      return new String(body.readAllBytes(), UTF_8);
    }
  }
}
