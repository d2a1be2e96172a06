package dev.windowlimit.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.redis.RedisLink;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import io.lettuce.core.RedisCommandExecutionException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import reactor.core.scheduler.Schedulers;

/** What the log says when Redis fails. */
@ExtendWith(OutputCaptureExtension.class)
class OutageLogTest {

  private static final String PASSWORD = "open-sesame";
  private static final String OUTAGE = "when-redis-fails says";
  private static final String UNREACHABLE = "Redis cannot be reached";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ACL SETUSER limiter -time           | TIME with an error    | +time
          ACL SETUSER limiter -hset           | HSET with an error    | +hset
          ACL SETUSER limiter -evalsha        | EVALSHA with an error | +evalsha
          ACL SETUSER limiter -eval           | EVAL with an error    | +eval
          ACL SETUSER limiter -select         | SELECT with an error  | +select
          ACL SETUSER limiter resetkeys ~mine | EVALSHA with an error | window-limit.key-prefix
          ACL SETUSER limiter resetpass >new  | WRONGPASS             | spring.data.redis.password
          CONFIG SET maxmemory 1              | OOM                   | Raise maxmemory
          CONFIG SET min-replicas-to-write 1  | NOREPLICAS            | cannot take writes
          """)
  void namesTheCommandAndTheRemedy(
      String change, String error, String remedy, CapturedOutput output) {
    try (RedisServer redis = RedisServer.start()) {
      RedisStandaloneConfiguration server = asUser(redis);
      redis.call(change.split(" "));

      assertThat(outageLine(server, output)).contains(error, remedy).doesNotContain(UNREACHABLE);
    }
  }

  @ParameterizedTest
  @CsvSource({"TIME", "EVALSHA", "EVAL", "SELECT"})
  void namesARenamedCommand(String command, CapturedOutput output) {
    try (RedisServer redis = RedisServer.start("--rename-command", command, "OTHER")) {
      assertThat(outageLine(asUser(redis), output))
          .contains("Redis answers " + command + " with an error", "rename-command");
    }
  }

  @Test
  void leavesOutThePasswordThatRedisEchoes(CapturedOutput output) {
    try (RedisServer redis =
        RedisServer.start("--rename-command", "AUTH", "A", "--rename-command", "HELLO", "H")) {
      assertThat(outageLine(asUser(redis), output)).contains("AUTH with an error");
    }
  }

  @Test
  void asksForAPassword(CapturedOutput output) {
    try (RedisServer redis = RedisServer.start("--requirepass", PASSWORD)) {
      assertThat(outageLine(new RedisStandaloneConfiguration(Loopback.HOST, redis.port()), output))
          .contains("NOAUTH", "spring.data.redis.password");
    }
  }

  @Test
  void findsTheErrorOfAClustersNode(CapturedOutput output) {
    String bus = String.valueOf(Loopback.freePort());
    try (RedisServer redis =
        RedisServer.start(
            "--cluster-enabled", "yes", "--cluster-port", bus, "--requirepass", "another")) {
      var cluster = new RedisClusterConfiguration(List.of(Loopback.HOST + ":" + redis.port()));
      cluster.setPassword(RedisPassword.of(PASSWORD));

      assertThat(outageLine(cluster, output)).contains("WRONGPASS", "spring.data.redis.password");
    }
  }

  @Test
  void namesADatabaseThatIsNotThere(CapturedOutput output) {
    try (RedisServer redis = RedisServer.start("--databases", "1")) {
      assertThat(outageLine(asUser(redis), output)).contains("spring.data.redis.database");
    }
  }

  @Test
  void namesAReplica(CapturedOutput output) {
    try (RedisServer primary = RedisServer.start();
        RedisServer redis = RedisServer.start("--replicaof", Loopback.HOST, "" + primary.port())) {
      assertThat(outageLine(asUser(redis), output)).contains("READONLY", "primary");
    }
  }

  @Test
  void namesAFullServer(CapturedOutput output) throws IOException {
    try (RedisServer redis = RedisServer.start();
        Socket only = new Socket(Loopback.HOST, redis.port())) {
      only.getOutputStream().write("CONFIG SET maxclients 1\r\n".getBytes(UTF_8));
      assertThat(only.getInputStream().read()).isEqualTo('+');

      assertThat(outageLine(new RedisStandaloneConfiguration(Loopback.HOST, redis.port()), output))
          .contains("Raise maxclients");
    }
  }

  @Test
  void saysSoWhenNothingListens(CapturedOutput output) {
    var nowhere = new RedisStandaloneConfiguration(Loopback.HOST, Loopback.freePort());
    nowhere.setPassword(PASSWORD);

    assertThat(outageLine(nowhere, output)).contains(UNREACHABLE, "refused");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          LOADING Redis is loading the dataset in memory                    | has loaded
          BUSY Redis is busy running a script.                              | SCRIPT KILL
          ERR max number of clients reached                                 | Raise maxclients
          WRONGTYPE Operation against a key holding the wrong kind of value | key-prefix
          CLUSTERDOWN The cluster is down                                   | CLUSTER INFO
          MOVED 3999 127.0.0.1:6381                                         | cluster.nodes
          ERR user_script:7: attempt to perform arithmetic on a nil value   | report
          ERR something new                                                 | Redis's own log
          """)
  void hasARemedyFor(String error, String remedy, CapturedOutput output) {
    new OutageLog().lost(new RedisCommandExecutionException(error));

    assertThat(output).contains(error, remedy).doesNotContain(UNREACHABLE);
  }

  @Test
  void logsEachKindOfCauseOnceInAnOutage(CapturedOutput output) {
    OutageLog health = new OutageLog();
    for (int outage = 1; outage <= 2; outage++) {
      health.lost(new ConnectException("refused"));
      health.lost(new TimeoutException("silent"));
      for (int retry = 0; retry < 5; retry++) {
        health.stillLost(new RedisCommandExecutionException("OOM at line " + retry));
        health.stillLost(new RedisCommandExecutionException("READONLY replica"));
        health.stillLost(new TimeoutException("silent"));
      }
      health.regained();
      health.regained();

      assertThat(lines(output, OUTAGE)).hasSize(3 * outage);
      assertThat(lines(output, "Redis is back")).hasSize(outage);
    }
  }

  private static RedisStandaloneConfiguration asUser(RedisServer redis) {
    redis.call("ACL", "SETUSER", "limiter", "on", ">" + PASSWORD, "~*", "+@all");
    var server = new RedisStandaloneConfiguration(Loopback.HOST, redis.port());
    server.setUsername("limiter");
    server.setPassword(PASSWORD);
    server.setDatabase(1);
    return server;
  }

  private static String outageLine(RedisConfiguration server, CapturedOutput output) {
    var factory =
        new LettuceConnectionFactory(server, LettuceClientConfiguration.defaultConfiguration());
    try (RedisLink link = new RedisLink(factory, Duration.ofMillis(500));
        ChannelRegistry registry =
            new ChannelRegistry(
                link,
                "test",
                null,
                10,
                128 << 20,
                List.of(),
                Schedulers.newSingle("window-limit", true),
                CountingPool.start())) {
      link.start();
      link.awaitFirstAttempt();
      var limits = List.of(Limits.limit("1/1s"));
      var _ =
          registry.limiterOf(Channel.named("sms", limits, Duration.ZERO, List.of(), 10)).reset();
      Waiting.until(
          () -> !lines(output, OUTAGE).isEmpty(), Duration.ofSeconds(20), () -> "a log line");
    }
    assertThat(output).doesNotContain(PASSWORD);
    return lines(output, OUTAGE).get(0);
  }

  private static List<String> lines(CapturedOutput output, String text) {
    return output.getAll().lines().filter(line -> line.contains(text)).toList();
  }
}
