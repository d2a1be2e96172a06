package dev.windowlimit.internal.redis;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.async.RedisAsyncCommands;
import io.lettuce.core.api.async.RedisScriptingAsyncCommands;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * Opens connections to the application's Redis through a client of its own. The application's
 * client will not do: it buffers commands while disconnected, backs off for up to 30 s, and runs
 * other people's callbacks on its threads. All methods block.
 */
final class Connector implements AutoCloseable {

  /** An attempt on a silent server ends soon enough to find its successor within two seconds. */
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(1);

  /** A connection, and the calls that it has not answered in time. */
  record Connection(
      StatefulConnection<byte[], byte[]> handle,
      RedisScriptingAsyncCommands<byte[], byte[]> commands,
      Set<Object> overdue) {}

  private final ClientResources resources;
  private final LettuceConnectionFactory factory;
  private final Set<EventLoop> ioThreads = ConcurrentHashMap.newKeySet();

  /** Under Sentinel, only the connection itself tells where the primary is. */
  private volatile String lastAddress = "";

  Connector(LettuceConnectionFactory application, Runnable onDisconnect) {
    resources = resourcesLike(application);
    try {
      factory = new LettuceConnectionFactory(serverOf(application), clientLike(application));
      factory.start();
    } catch (Throwable e) {
      // Each further attempt would leave more threads behind.
      stopThreads();
      throw e;
    }
    factory
        .getRequiredNativeClient()
        .addListener(
            new RedisConnectionStateListener() {
              @Override
              public void onRedisConnected(RedisChannelHandler<?, ?> connection, SocketAddress to) {
                lastAddress =
                    to instanceof InetSocketAddress internet
                        ? internet.getHostString() + ":" + internet.getPort()
                        : String.valueOf(to);
              }

              @Override
              public void onRedisDisconnected(RedisChannelHandler<?, ?> connection) {
                if (!connection.isClosed()) {
                  onDisconnect.run();
                }
              }
            });
  }

  /** Connects to whichever servers are the primaries now. */
  Connection connect() {
    AbstractRedisClient client = factory.getRequiredNativeClient();
    if (client instanceof RedisClusterClient cluster) {
      cluster.refreshPartitions();
      var connection = cluster.connect(ByteArrayCodec.INSTANCE);
      return new Connection(connection, connection.async(), ConcurrentHashMap.newKeySet());
    }
    var connection = ((RedisClient) client).connect(ByteArrayCodec.INSTANCE);
    return new Connection(connection, connection.async(), ConcurrentHashMap.newKeySet());
  }

  /** Hands over each primary of the newest connection, with its address, once it is reached. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void forEachPrimary(
      Connection newest, BiConsumer<String, RedisAsyncCommands<byte[], byte[]>> action) {
    if (newest.handle() instanceof StatefulRedisClusterConnection<byte[], byte[]> cluster) {
      for (RedisClusterNode node : cluster.getPartitions()) {
        if (!node.getSlots().isEmpty()) {
          String host = node.getUri().getHost();
          int port = node.getUri().getPort();
          cluster
              .getConnectionAsync(host, port)
              .thenAccept(primary -> action.accept(host + ":" + port, primary.async()));
        }
      }
    } else if (newest.handle() instanceof StatefulRedisConnection<byte[], byte[]> only) {
      action.accept(lastAddress, only.async());
    }
  }

  /** Returns once the I/O threads have caught up with what has arrived for them. */
  void awaitIo() {
    for (EventLoop thread : ioThreads) {
      try {
        Future<?> caughtUp = thread.submit(() -> {});
        while (!caughtUp.isDone() && !thread.isShuttingDown()) {
          caughtUp.awaitUninterruptibly(100);
        }
      } catch (RejectedExecutionException ended) {
        // Nothing more arrives for it.
      }
    }
  }

  /** Whether an I/O thread has ended. Netty starts no other, and still hands it connections. */
  boolean isBroken() {
    return ioThreads.stream().anyMatch(EventLoop::isShuttingDown);
  }

  @Override
  public void close() {
    try {
      factory.destroy();
    } finally {
      stopThreads();
    }
  }

  private void stopThreads() {
    resources.shutdown(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(5, TimeUnit.SECONDS);
  }

  private static RedisConfiguration serverOf(LettuceConnectionFactory application) {
    return Stream.<RedisConfiguration>of(
            application.getClusterConfiguration(),
            application.getSentinelConfiguration(),
            application.getSocketConfiguration())
        .filter(Objects::nonNull)
        .findFirst()
        .orElseGet(() -> standaloneOf(application));
  }

  /** Given a mere RedisConfiguration, a factory reports localhost, and no getter has the user. */
  private static RedisConfiguration standaloneOf(LettuceConnectionFactory application) {
    DirectFieldAccessor fields = new DirectFieldAccessor(application);
    String name = "configuration";
    Object given = fields.isReadableProperty(name) ? fields.getPropertyValue(name) : null;
    return given instanceof RedisStandaloneConfiguration server
        ? server
        : application.getStandaloneConfiguration();
  }

  private ClientResources resourcesLike(LettuceConnectionFactory application) {
    ClientResources.Builder builder =
        ClientResources.builder().ioThreadPoolSize(2).computationThreadPoolSize(2);
    Optional<ClientResources> theirs = application.getClientConfiguration().getClientResources();
    theirs.map(ClientResources::addressResolverGroup).ifPresent(builder::addressResolverGroup);
    theirs.map(ClientResources::socketAddressResolver).ifPresent(builder::socketAddressResolver);
    Optional<NettyCustomizer> customizer = theirs.map(ClientResources::nettyCustomizer);
    return builder
        .nettyCustomizer(
            new NettyCustomizer() {
              @Override
              public void afterBootstrapInitialized(Bootstrap bootstrap) {
                customizer.ifPresent(it -> it.afterBootstrapInitialized(bootstrap));
              }

              @Override
              public void afterChannelInitialized(Channel channel) {
                ioThreads.add(channel.eventLoop());
                customizer.ifPresent(it -> it.afterChannelInitialized(channel));
              }
            })
        .build();
  }

  private LettuceClientConfiguration clientLike(LettuceConnectionFactory application) {
    LettuceClientConfiguration theirs = application.getClientConfiguration();
    var builder = LettuceClientConfiguration.builder();
    if (theirs.isUseSsl()) {
      var ssl = builder.useSsl().verifyPeer(theirs.getVerifyMode());
      if (theirs.isStartTls()) {
        ssl.startTls();
      }
    }
    theirs.getClientName().ifPresent(builder::clientName);
    theirs.getRedisCredentialsProviderFactory().ifPresent(builder::redisCredentialsProviderFactory);
    boolean cluster = application.isClusterAware();
    ClientOptions plain = cluster ? ClusterClientOptions.create() : ClientOptions.create();
    ClientOptions options = theirs.getClientOptions().orElse(plain);
    return builder
        .clientResources(resources)
        .commandTimeout(CONNECT_TIMEOUT)
        .clientOptions(
            options
                .mutate()
                .autoReconnect(false)
                .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
                .timeoutOptions(TimeoutOptions.create())
                .socketOptions(
                    options.getSocketOptions().mutate().connectTimeout(CONNECT_TIMEOUT).build())
                .build())
        .build();
  }
}
