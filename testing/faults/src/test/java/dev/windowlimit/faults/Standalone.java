package dev.windowlimit.faults;

import dev.windowlimit.testing.Certificate;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One Redis server. */
record Standalone(RedisServer server, List<String> settings) implements Topology {
  private static final String PASSWORD = "a-password-for-the-fault-suite";
  private static final Pattern DOCUMENTED_USER =
      Pattern.compile("^ACL SETUSER window-limit on >\\S+ ([^`]+)```", Pattern.MULTILINE);

  static Standalone open() {
    RedisServer server = RedisServer.start();
    return new Standalone(server, reach(server.port()));
  }

  static Standalone withPassword() {
    RedisServer server = RedisServer.start("--requirepass", PASSWORD);
    return new Standalone(server, reach(server.port(), "spring.data.redis.password=" + PASSWORD));
  }

  /** The gateways get a TLS port, and a user with just the rights that the docs list. */
  static Standalone withAclOverTls(Certificate certificate) {
    int port = Loopback.freePort();
    String tls = "--tls-port %d --tls-auth-clients no".formatted(port);
    List<String> arguments = new ArrayList<>(List.of(tls.split(" ")));
    arguments.addAll(List.of("--tls-cert-file", certificate.pem().toString()));
    arguments.addAll(List.of("--tls-key-file", certificate.key().toString()));
    arguments.addAll(List.of("--requirepass", "not-for-the-gateways"));
    RedisServer server = RedisServer.start(Tools.redis("8"), arguments.toArray(String[]::new));
    server.call(
        ("ACL SETUSER window-limit on >" + PASSWORD + " " + rights(Path.of(Table.PAGE)))
            .split("\\s+"));
    return new Standalone(
        server,
        reach(
            port,
            "spring.data.redis.username=window-limit",
            "spring.data.redis.password=" + PASSWORD,
            "spring.data.redis.ssl.bundle=redis",
            "spring.ssl.bundle.pem.redis.truststore.certificate=file:" + certificate.pem()));
  }

  static List<String> reach(int port, String... more) {
    List<String> settings = new ArrayList<>(List.of(more));
    settings.add("spring.data.redis.host=" + Loopback.HOST);
    settings.add("spring.data.redis.port=" + port);
    return settings;
  }

  /** The rights in the page's {@code ACL SETUSER} command. */
  static String rights(Path page) {
    try {
      Matcher user = DOCUMENTED_USER.matcher(Files.readString(page));
      if (!user.find()) {
        throw new IllegalStateException(page + " shows no ACL SETUSER command");
      }
      return user.group(1).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public RedisServer primaryOf(Route route) {
    return server;
  }

  @Override
  public void close() {
    server.close();
  }
}
