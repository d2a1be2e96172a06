package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.testing.Certificate;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.data.redis.autoconfigure.DataRedisReactiveAutoConfiguration;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * The application's own Redis client is not Lettuce. A stand-in plays it: Jedis would bring a pool
 * library with it, which changes Boot's Lettuce factory in all other tests.
 */
class OtherRedisClientTest {

  private static final String HOST = Loopback.HOST;
  private static final String CHANNEL =
      """
      window-limit.channels.sms.limits.hour.rate: 2/1h
      window-limit.redis-timeout: 5s
      """;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "host: %s, port: %d, database: 3, username: me, password: 'p@ss:+1'",
        "url: 'redis://me:p%%40ss:+1@%s:%d/3', database: 1, password: ignored"
      })
  void takesTheServerAndTheUserFromTheProperties(String settings) {
    try (RedisServer redis = RedisServer.start("--requirepass", "another")) {
      redis.call("ACL", "SETUSER", "me", "on", ">p@ss:+1", "~*", "+@all");

      assertConnects(
          otherClient(settings.formatted(HOST, redis.port()) + ", client-name: gateway"),
          redis,
          "name=gateway",
          "db=3",
          "user=me");
    }
  }

  @Test
  void takesAUrlWithOnlyAPassword() {
    try (RedisServer redis = RedisServer.start("--requirepass", "word")) {
      assertConnects(otherClient("url: 'redis://word@%s:%d'".formatted(HOST, redis.port())), redis);
    }
  }

  @Test
  void startsWhenTheClientTypeIsJedis() {
    try (RedisServer redis = RedisServer.start()) {
      assertConnects(
          gateway("client-type: jedis, host: %s, port: %d".formatted(HOST, redis.port())), redis);
    }
  }

  @Test
  void needsNoHostWhereBootWouldUseLocalhostToo() {
    try (RedisServer redis = RedisServer.start()) {
      assertConnects(gateway("client-type: jedis, port: " + redis.port()), redis);
    }
  }

  @Test
  void trustsTheSslBundle(@TempDir Path folder) {
    Certificate certificate = Certificate.create(folder);
    int port = Loopback.freePort();
    String[] tls = {
      "--tls-port",
      "" + port,
      "--tls-auth-clients",
      "no",
      "--tls-cert-file",
      certificate.pem().toString(),
      "--tls-key-file",
      certificate.key().toString()
    };
    try (RedisServer redis = RedisServer.start(tls)) {
      assertConnects(
          otherClient("host: %s, port: %d, ssl.bundle: own".formatted(HOST, port))
              .withPropertyValues(
                  "spring.ssl.bundle.pem.own.truststore.certificate=" + certificate.pem().toUri()),
          redis);
    }
  }

  @Test
  void asksTheSentinel() {
    try (RedisServer redis = RedisServer.start("--requirepass", "data");
        RedisServer sentinel = RedisServer.start("--sentinel", "--requirepass", "watch")) {
      sentinel.call("SENTINEL", "MONITOR", "main", HOST, "" + redis.port(), "1");
      String settings =
          "password: data, database: 2, sentinel: { master: main, password: watch, nodes: '%s:%d' }";

      assertConnects(otherClient(settings.formatted(HOST, sentinel.port())), redis, "db=2");
    }
  }

  @Test
  void joinsTheCluster() {
    String[] cluster = {
      "--cluster-enabled",
      "yes",
      "--cluster-port",
      "" + Loopback.freePort(),
      "--cluster-announce-ip",
      HOST,
      "--requirepass",
      "data"
    };
    try (RedisServer redis = RedisServer.start(cluster)) {
      redis.call("CLUSTER", "ADDSLOTSRANGE", "0", "16383");
      Waiting.until(
          () -> String.valueOf(redis.call("CLUSTER", "INFO")).contains("cluster_state:ok"),
          Duration.ofSeconds(30),
          () -> "the cluster to form");
      String settings = "password: data, cluster: { max-redirects: 2, nodes: [ '%s:%d' ] }";

      assertConnects(otherClient(settings.formatted(HOST, redis.port())), redis);
    }
  }

  @Test
  void doesNotGuessWhereTheApplicationsOwnFactoryConnects() {
    assertStops(otherClient(unusedPort()), "'theirs'", "spring.data.redis.host");
  }

  @Test
  void doesNotGuessWhatARedissonFileSays() {
    assertStops(
        gateway("client-type: jedis, " + unusedPort())
            .withPropertyValues("spring.redis.redisson.file=classpath:redisson.yml"),
        "spring.redis.redisson.file",
        "spring.data.redis.host");
  }

  @Test
  void doesNotGuessWhatAServiceConnectionSays() {
    assertStops(
        gateway("client-type: jedis, " + unusedPort())
            .withBean(
                "service",
                DataRedisConnectionDetails.class,
                () -> new DataRedisConnectionDetails() {}),
        "'service'");
  }

  @Test
  void choosesOfSeveralLettuceFactoriesOnlyThePrimary() {
    try (RedisServer redis = RedisServer.start()) {
      var one =
          gateway("host: %s, %s".formatted(HOST, unusedPort()))
              // Boot's templates would stop start-up first.
              .withPropertyValues(
                  "spring.autoconfigure.exclude="
                      + DataRedisReactiveAutoConfiguration.class.getName())
              .withBean("a", LettuceConnectionFactory.class, () -> lettuce(Loopback.freePort()));

      assertStops(
          one.withBean("b", LettuceConnectionFactory.class, () -> lettuce(redis.port())),
          "@Primary");
      assertConnects(
          one.withBean(
              "b",
              LettuceConnectionFactory.class,
              () -> lettuce(redis.port()),
              bean -> bean.setPrimary(true)),
          redis);
    }
  }

  @Test
  void refusesAStaticListOfPrimaryAndReplicas() {
    int port = Loopback.freePort();
    assertStops(
        otherClient("masterreplica.nodes: '%s:%d'".formatted(HOST, port)), "master/replica");
    assertStops(
        gateway(unusedPort())
            .withBean(
                LettuceConnectionFactory.class,
                () ->
                    new LettuceConnectionFactory(
                        new RedisStaticMasterReplicaConfiguration(HOST, port),
                        LettuceClientConfiguration.defaultConfiguration())),
        "master/replica");
  }

  @ParameterizedTest
  @ValueSource(strings = {"redis://me:open sesame@127.0.0.1", "http://me:sesame@127.0.0.1"})
  void refusesABadUrlWithoutShowingIt(String url) {
    otherClient("url: '" + url + "'")
        .run(context ->
            assertThat(Contexts.advice(context.getStartupFailure()))
                .contains("spring.data.redis.url")
                .doesNotContain("sesame"));
  }

  @Test
  void refusesASentinelWithNoNodes() {
    assertStops(otherClient("sentinel.master: main"), "spring.data.redis.sentinel");
  }

  private static void assertConnects(
      ReactiveWebApplicationContextRunner gateway, RedisServer redis, String... client) {
    gateway.run(context -> {
      assertThat(context).hasNotFailed();
      assertThat(context.getBean(ChannelRegistry.class).all().iterator().next().status())
          .succeedsWithin(Duration.ofSeconds(30));
      assertThat((String) redis.call("CLIENT", "LIST")).contains("cmd=eval");
      for (String field : client) {
        assertThat((String) redis.call("CLIENT", "LIST")).contains(field);
      }
    });
  }

  private static void assertStops(ReactiveWebApplicationContextRunner gateway, String... advice) {
    gateway.run(
        context -> assertThat(Contexts.advice(context.getStartupFailure())).contains(advice));
  }

  private static String unusedPort() {
    return "port: " + Loopback.freePort();
  }

  private static LettuceConnectionFactory lettuce(int port) {
    return new LettuceConnectionFactory(HOST, port);
  }

  private static ReactiveWebApplicationContextRunner gateway(String settings) {
    return Contexts.withoutRedis(CHANNEL + "spring.data.redis: { " + settings + " }");
  }

  private static ReactiveWebApplicationContextRunner otherClient(String settings) {
    Object standIn =
        Proxy.newProxyInstance(
            OtherRedisClientTest.class.getClassLoader(),
            new Class<?>[] {RedisConnectionFactory.class},
            (proxy, method, arguments) -> method.invoke("a stand-in", arguments));
    return gateway(settings)
        .withBean("theirs", RedisConnectionFactory.class, () -> (RedisConnectionFactory) standIn);
  }
}
