package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

@ExtendWith(OutputCaptureExtension.class)
class SettingsCheckTest {

  private static final String SOUND = "--appendonly yes --maxmemory 64mb ";
  private static final String EVICTING = SOUND + "--maxmemory-policy allkeys-lru";

  private final List<RedisServer> servers = new ArrayList<>();
  private final AtomicInteger connections = new AtomicInteger();
  private CapturedOutput output;
  private RedisLink link;

  @BeforeEach
  void capture(CapturedOutput captured) {
    output = captured;
  }

  @AfterEach
  void stop() {
    link.close();
    servers.forEach(RedisServer::close);
  }

  /** LOLWUT stands in for an INFO with no run_id, and UNWATCH for one that scripts may not call. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --maxmemory-policy allkeys-lru    | WARN | noeviction
          --maxmemory-policy allkeys-random | WARN | noeviction
          --appendonly no                   | INFO | appendonly
          --user default on nopass ~* +@all -info                   | WARN | +info
          --rename-command INFO OTHER                               | WARN | rename-command
          --rename-command INFO OTHER --rename-command LOLWUT INFO  | WARN | no run_id
          --rename-command INFO OTHER --rename-command UNWATCH INFO | WARN | no run_id
          """)
  void namesTheServerAndTheRemedy(String setting, String level, String remedy) {
    RedisServer redis = server(SOUND + setting);

    connect(redis);

    assertThat(findings()).singleElement().asString().contains(level, address(redis), remedy);
  }

  @ParameterizedTest
  @CsvSource({
    "--maxmemory-policy noeviction",
    "--maxmemory-policy volatile-lru",
    "--maxmemory-policy allkeys-lru --maxmemory 0",
    "--rename-command CONFIG OTHER"
  })
  void saysNothingOf(String setting) {
    connect(server(SOUND + setting));

    assertThat(findings()).isEmpty();
  }

  @Test
  void looksAgainAtEachConnectionAndRepeatsNothing() {
    RedisServer redis = server(EVICTING);
    connect(redis);

    redis.call("CONFIG", "SET", "appendonly", "no");
    redis.call("CLIENT", "KILL", "TYPE", "normal");

    until(() -> output.getAll().contains("appendonly"), "the new finding");
    assertThat(findings()).hasSize(2);
  }

  @Test
  void takesABusyServerForNoRefusal() throws IOException {
    RedisServer redis = server(SOUND + "--lua-time-limit 1");
    try (Socket other = new Socket(Loopback.HOST, redis.port())) {
      other.getOutputStream().write("EVAL \"while true do end\" 0\r\n".getBytes(UTF_8));
      until(() -> isBusy(redis), "Redis to be busy");

      start(new RedisStandaloneConfiguration(Loopback.HOST, redis.port()));
      until(() -> connections.get() > 0, "a connection");
      awaitChecks("BUSY");
    }

    assertThat(findings()).isEmpty();
  }

  @Test
  void namesThePrimaryAndNotItsSentinel() {
    RedisServer redis = server(EVICTING);
    RedisServer sentinel = server("--sentinel");
    sentinel.call("SENTINEL", "MONITOR", "limits", Loopback.HOST, "" + redis.port(), "1");

    start(
        new RedisSentinelConfiguration().master("limits").sentinel(Loopback.HOST, sentinel.port()));

    until(() -> !findings().isEmpty(), "a finding");
    assertThat(findings()).singleElement().asString().contains(address(redis));
  }

  @Test
  void looksAtEveryPrimaryOfACluster() {
    String bus = "" + Loopback.freePort();
    String node = EVICTING + " --cluster-enabled yes --cluster-port ";
    RedisServer first = server(node + Loopback.freePort());
    RedisServer second = server(node + bus);
    first.call("CLUSTER", "ADDSLOTSRANGE", "0", "8000");
    second.call("CLUSTER", "ADDSLOTSRANGE", "8001", "16383");
    first.call("CLUSTER", "MEET", Loopback.HOST, "" + second.port(), bus);
    for (RedisServer each : servers) {
      until(() -> each.call("CLUSTER", "INFO").toString().contains("state:ok"), "the Cluster");
    }

    start(new RedisClusterConfiguration(List.of(address(first))));

    until(() -> findings().size() == 2, "two findings");
    assertThat(String.join("\n", findings())).contains(address(first), address(second));
  }

  private RedisServer server(String arguments) {
    servers.add(RedisServer.start(arguments.split(" ")));
    return servers.getLast();
  }

  private void start(RedisConfiguration server) {
    var factory =
        new LettuceConnectionFactory(server, LettuceClientConfiguration.defaultConfiguration());
    link = new RedisLink(factory, Duration.ofSeconds(1));
    link.onConnect(connections::incrementAndGet);
    link.start();
  }

  private void connect(RedisServer redis) {
    redis.call("SET", "text", "x");
    start(new RedisStandaloneConfiguration(Loopback.HOST, redis.port()));
    until(() -> redis.call("CLIENT", "LIST").toString().contains("cmd=eval"), "the check");
    awaitChecks("WRONGTYPE");
  }

  /** Replies come in order, so the check has had its own when a later call has its error. */
  private void awaitChecks(String error) {
    byte[][] keys = {"text".getBytes(UTF_8)};
    byte[][] zeros = Stream.generate(() -> new byte[256]).limit(12).toArray(byte[][]::new);
    assertThat(link.run(Script.WINDOW, keys, zeros).toCompletableFuture())
        .failsWithin(Duration.ofSeconds(20))
        .withThrowableThat()
        .withMessageContaining(error);
  }

  private static boolean isBusy(RedisServer redis) {
    try {
      redis.call("PING");
      return false;
    } catch (IllegalStateException busy) {
      return true;
    }
  }

  private List<String> findings() {
    return output.getAll().lines().filter(line -> line.contains("The Redis at")).toList();
  }

  private static String address(RedisServer redis) {
    return Loopback.HOST + ":" + redis.port();
  }

  private static void until(BooleanSupplier condition, String what) {
    Waiting.until(condition, Duration.ofSeconds(20), () -> what);
  }
}
