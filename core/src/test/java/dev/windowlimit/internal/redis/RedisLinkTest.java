package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.TcpProxy;
import dev.windowlimit.testing.Waiting;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** The calls name a key that holds a string, so WRONGTYPE shows that one has reached Redis. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class RedisLinkTest {

  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private final RedisServer redis = RedisServer.start();
  private final TcpProxy network = TcpProxy.to(redis.port());
  private final Set<EventLoop> ioThreads = ConcurrentHashMap.newKeySet();
  private final AtomicInteger attempts = new AtomicInteger();
  private volatile Runnable onAttempt = () -> {};
  private volatile Consumer<Channel> onChannel = channel -> {};

  private final ClientResources resources =
      ClientResources.builder()
          .nettyCustomizer(
              new NettyCustomizer() {
                @Override
                public void afterBootstrapInitialized(Bootstrap bootstrap) {
                  attempts.incrementAndGet();
                  onAttempt.run();
                }

                @Override
                public void afterChannelInitialized(Channel channel) {
                  ioThreads.add(channel.eventLoop());
                  onChannel.accept(channel);
                }
              })
          .build();

  private final RedisLink link =
      new RedisLink(
          new LettuceConnectionFactory(
              new RedisStandaloneConfiguration(Loopback.HOST, network.port()),
              LettuceClientConfiguration.builder().clientResources(resources).build()),
          Duration.ofMillis(200));

  @AfterEach
  void stop() {
    link.close();
    network.close();
    redis.close();
    resources.shutdown(0, 1, TimeUnit.SECONDS);
  }

  @Test
  void keepsAnOpenConnectionWhileNoOtherCanBeHad() {
    start();
    network.refuse();

    slowCallThenFailedReplacement();

    awaitRedis();
  }

  @Test
  void blamesASlowCallOnItselfAndNotOnTheFailedReplacement() {
    start();
    network.refuse();
    slowCallThenFailedReplacement();

    redis.pause();

    assertThat(outcome(call())).isInstanceOf(TimeoutException.class);
  }

  @Test
  void reportsWhyItCannotConnectOnceTheConnectionIsGone() {
    start();
    network.close();

    until(() -> String.valueOf(outcome(call())).contains("refused"), "the refusal as the cause");
  }

  @Test
  void pilesUpNoCallsWithoutEndOnASilentConnection() {
    start();
    network.refuse();
    redis.call("CONFIG", "RESETSTAT");
    redis.pause();

    for (int round = 0; round < 5; round++) {
      Stream.generate(this::call).limit(300).toList().forEach(RedisLinkTest::outcome);
    }
    redis.resume();
    awaitRedis();

    int carriedOut = Integer.parseInt(redis.info("cmdstat_evalsha").split("[=,]", -1)[1]);
    assertThat(carriedOut).isLessThan(900);
  }

  @Test
  void connectsAfterAnErrorWhileConnecting() {
    onAttempt =
        () -> {
          if (attempts.get() <= 4) {
            throw new NoClassDefFoundError("on purpose");
          }
        };

    start();

    assertThat(attempts).hasValueGreaterThan(4);
  }

  @Test
  void connectsAgainAfterItsListenerHasThrown() {
    AtomicInteger told = new AtomicInteger();
    link.onConnect(() -> {
      told.incrementAndGet();
      throw new StackOverflowError("on purpose");
    });
    start();
    int before = told.get();

    network.cut();

    until(() -> told.get() > before, "a new connection");
    awaitRedis();
  }

  @Test
  void outlivesItsIoThreads() {
    start();

    for (int round = 0; round < 2; round++) {
      // Lettuce leaks the buffer of a channel that it opens on a thread just as that ends.
      CompletableFuture<Void> ended = new CompletableFuture<>();
      onAttempt = ended::join;
      Set.copyOf(ioThreads)
          .forEach(
              thread -> thread.shutdownGracefully(0, 1, TimeUnit.SECONDS).syncUninterruptibly());
      ended.complete(null);
      awaitRedis();
    }
  }

  @Test
  void givesUpAnAttemptToConnectThatNeverEnds() {
    ChannelOutboundHandlerAdapter neverConnects =
        new ChannelOutboundHandlerAdapter() {
          @Override
          public void connect(
              ChannelHandlerContext context,
              SocketAddress to,
              SocketAddress from,
              ChannelPromise done) {}
        };
    onChannel =
        channel -> {
          if (attempts.get() == 1) {
            channel.pipeline().addLast(neverConnects);
          }
        };

    start();

    assertThat(attempts).hasValueGreaterThan(1);
  }

  @Test
  void failsACallThatComesAfterClosing() {
    start();

    link.close();

    assertThat(outcome(call())).hasMessage("The limiter is closed");
  }

  private void start() {
    redis.call("SET", "text", "x");
    link.start();
    awaitRedis();
  }

  private void slowCallThenFailedReplacement() {
    int before = attempts.get();
    redis.pause();
    assertThat(outcome(call())).isInstanceOf(TimeoutException.class);
    until(() -> attempts.get() >= before + 2, "an attempt to connect to fail");
    redis.resume();
  }

  private void awaitRedis() {
    until(() -> String.valueOf(outcome(call())).contains("WRONGTYPE"), "an answer from Redis");
  }

  private CompletableFuture<byte[]> call() {
    byte[][] keys = {"text".getBytes(UTF_8)};
    byte[][] zeros = Stream.generate(() -> new byte[256]).limit(12).toArray(byte[][]::new);
    return link.run(Script.WINDOW, keys, zeros).toCompletableFuture();
  }

  private static Throwable outcome(CompletableFuture<byte[]> call) {
    until(call::isDone, "the call to end");
    return call.handle((reply, error) -> NestedExceptionUtils.getMostSpecificCause(error)).join();
  }

  private static void until(BooleanSupplier condition, String what) {
    Waiting.until(condition, PATIENCE, () -> what);
  }
}
