package dev.windowlimit.internal.properties;

import static java.util.Objects.requireNonNullElse;

import dev.windowlimit.internal.config.InvalidConfigurationException;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.SslOptions;
import io.lettuce.core.cluster.ClusterClientOptions;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.LinkedHashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.util.StringUtils;

/** Reads spring.data.redis as Boot does. Boot's own class for it has another name in each line. */
record RedisSettings(
    @Nullable String url,
    @Nullable String host,
    @DefaultValue("6379") int port,
    int database,
    @Nullable String username,
    @Nullable String password,
    @Nullable String clientName,
    @DefaultValue Ssl ssl,
    @Nullable Sentinel sentinel,
    @Nullable Cluster cluster,
    @Nullable Nodes masterreplica) {

  private static final int DEFAULT_PORT = 6379;

  record Ssl(@Nullable Boolean enabled, @Nullable String bundle) {}

  record Sentinel(
      @Nullable String master,
      @DefaultValue List<String> nodes,
      @Nullable String username,
      @Nullable String password) {}

  record Cluster(@DefaultValue List<String> nodes, @Nullable Integer maxRedirects) {}

  record Nodes(List<String> nodes) {}

  static RedisSettings bind(Environment environment) {
    return Binder.get(environment).bindOrCreate("spring.data.redis", RedisSettings.class).withUrl();
  }

  boolean hasAddress() {
    return StringUtils.hasText(host) || sentinel != null || isCluster();
  }

  /** A factory that is never started: the limiter's link only copies its settings. */
  LettuceConnectionFactory toFactory(ObjectProvider<SslBundles> bundles) {
    var client = LettuceClientConfiguration.builder();
    ClientOptions.Builder options =
        isCluster() ? ClusterClientOptions.builder() : ClientOptions.builder();
    String bundle = StringUtils.hasText(ssl.bundle()) ? ssl.bundle() : null;
    if (requireNonNullElse(ssl.enabled(), bundle != null)) {
      client.useSsl();
      if (bundle != null) {
        options.sslOptions(sslOptions(bundles.getObject().getBundle(bundle)));
      }
    }
    if (clientName != null && !clientName.isBlank()) {
      client.clientName(clientName);
    }
    client.clientOptions(options.build());
    RedisConfiguration.WithPassword server = server();
    server.setUsername(username);
    server.setPassword(RedisPassword.of(password));
    return new LettuceConnectionFactory((RedisConfiguration) server, client.build());
  }

  @Override
  public String toString() {
    return "RedisSettings[host=" + host + ", port=" + port + "]";
  }

  private boolean isCluster() {
    return sentinel == null && cluster != null && !cluster.nodes().isEmpty();
  }

  private RedisConfiguration.WithPassword server() {
    if (sentinel != null) {
      return watched(sentinel);
    }
    if (cluster != null && isCluster()) {
      var nodes = new RedisClusterConfiguration(cluster.nodes());
      if (cluster.maxRedirects() != null) {
        nodes.setMaxRedirects(cluster.maxRedirects());
      }
      return nodes;
    }
    var single = new RedisStandaloneConfiguration(requireNonNullElse(host, "localhost"), port);
    single.setDatabase(database);
    return single;
  }

  private RedisSentinelConfiguration watched(Sentinel by) {
    if (by.master() == null || by.nodes().isEmpty()) {
      throw new InvalidConfigurationException(
          "spring.data.redis.sentinel is incomplete.", "Give both its master and its nodes.");
    }
    var server = new RedisSentinelConfiguration(by.master(), new LinkedHashSet<>(by.nodes()));
    server.setSentinelUsername(by.username());
    server.setSentinelPassword(RedisPassword.of(by.password()));
    server.setDatabase(database);
    return server;
  }

  /** A URL takes the place of host, port, database, username and password. */
  private RedisSettings withUrl() {
    if (url == null || url.isBlank()) {
      return this;
    }
    URI uri = parse(url);
    String user = uri.getUserInfo();
    int colon = user == null ? -1 : user.indexOf(':');
    String index = uri.getPath().replace("/", "");
    return new RedisSettings(
        null,
        uri.getHost(),
        uri.getPort() < 0 ? DEFAULT_PORT : uri.getPort(),
        index.isEmpty() ? 0 : Integer.parseInt(index),
        user == null || colon <= 0 ? null : user.substring(0, colon),
        user == null ? null : user.substring(colon + 1),
        clientName,
        uri.getScheme().equals("rediss") ? new Ssl(true, ssl.bundle()) : ssl,
        sentinel,
        cluster,
        masterreplica);
  }

  private static URI parse(String url) {
    try {
      URI uri = new URI(url);
      if (url.matches("rediss?://.*")
          && uri.getHost() != null
          && uri.getPath().matches("(/\\d{0,9})?")) {
        return uri;
      }
    } catch (URISyntaxException ignored) {
      // Its message would show the password.
    }
    throw new InvalidConfigurationException(
        "spring.data.redis.url is not a Redis URL.",
        "Write it as redis://user:password@host:6379/0, or with rediss:// for TLS.");
  }

  private static SslOptions sslOptions(SslBundle bundle) {
    SslOptions.Builder options =
        SslOptions.builder()
            .keyManager(bundle.getManagers().getKeyManagerFactory())
            .trustManager(bundle.getManagers().getTrustManagerFactory());
    String[] ciphers = bundle.getOptions().getCiphers();
    if (ciphers != null) {
      options.cipherSuites(ciphers);
    }
    String[] protocols = bundle.getOptions().getEnabledProtocols();
    if (protocols != null) {
      options.protocols(protocols);
    }
    return options.build();
  }
}
