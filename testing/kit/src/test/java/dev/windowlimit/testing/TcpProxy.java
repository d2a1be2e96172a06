package dev.windowlimit.testing;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import reactor.netty.resources.LoopResources;

/** Stands in front of a loopback port and plays a bad network. */
@SuppressWarnings("FutureReturnValueIgnored") // A write that fails ends in a closed connection.
public final class TcpProxy implements AutoCloseable {
  private static final LoopResources LOOP = LoopResources.create("proxy", 1, true);

  private final Set<Channel> clients = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean dropNextReply = new AtomicBoolean();
  private final AtomicInteger dropped = new AtomicInteger();
  private final AtomicLong longestDelayNanos = new AtomicLong();
  private final int port = Loopback.freePort();
  private final int target;
  private final LoopResources resources;
  private final EventLoopGroup loop;
  private final LongSupplier receivedNanos;
  private volatile Channel listener;
  private volatile Supplier<Duration> outward = () -> Duration.ZERO;
  private volatile Duration back = Duration.ZERO;
  private volatile Duration opening = Duration.ZERO;

  private TcpProxy(int target, LoopResources resources, LongSupplier receivedNanos) {
    this.receivedNanos = receivedNanos;
    this.target = target;
    this.resources = resources;
    loop = resources.onServer(true);
    accept();
  }

  public static TcpProxy to(int port) {
    return new TcpProxy(port, LOOP, System::nanoTime);
  }

  /**
   * A proxy on the provider's own thread. That thread knows when it was paused, so {@link
   * #takeLongestDelay} includes the time for which bytes lay unread.
   */
  public static TcpProxy to(Provider provider) {
    return new TcpProxy(provider.port(), provider.loop(), provider::polledNanos);
  }

  public int port() {
    return port;
  }

  /** Delays all bytes on their way to the target, and on their way back. Set it while idle. */
  public TcpProxy delay(Duration toTarget, Duration fromTarget) {
    return delay(() -> toTarget, fromTarget);
  }

  /** The same, with a new delay for each request. A connection's bytes stay in order. */
  public TcpProxy delay(Supplier<Duration> toTarget, Duration fromTarget) {
    outward = toTarget;
    back = fromTarget;
    return this;
  }

  /** Accepts a new connection at once but holds its bytes for a while, as a sidecar does. */
  public TcpProxy delayNewConnections(Duration delay) {
    opening = delay;
    return this;
  }

  /**
   * The longest that bytes may have taken towards the target since the last call, on purpose or
   * not. The wait of {@link #delayNewConnections} is left out.
   */
  public Duration takeLongestDelay() {
    return Duration.ofNanos(longestDelayNanos.getAndSet(0));
  }

  /** Loses the next bytes that the target sends, and cuts that connection. */
  public void dropNextReply() {
    dropNextReply.set(true);
  }

  public int droppedReplies() {
    return dropped.get();
  }

  /** Closes every open connection. */
  public void cut() {
    clients.forEach(Channel::close);
  }

  /** Refuses new connections, until {@link #accept}. */
  public void refuse() {
    listener.close().syncUninterruptibly();
  }

  public void accept() {
    listener =
        new ServerBootstrap()
            .group(loop)
            .channel(resources.onChannelClass(ServerSocketChannel.class, loop))
            .option(ChannelOption.SO_BACKLOG, 4096)
            .childOption(ChannelOption.AUTO_READ, false)
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel client) {
                    clients.add(client);
                    client.closeFuture().addListener(closed -> clients.remove(client));
                    after(opening, () -> connect(client));
                  }
                })
            .bind(Loopback.HOST, port)
            .syncUninterruptibly()
            .channel();
  }

  @Override
  public void close() {
    refuse();
    cut();
  }

  private void connect(Channel client) {
    ChannelFuture server =
        new Bootstrap()
            .group(loop)
            .channel(resources.onChannelClass(SocketChannel.class, loop))
            .handler(new Relay(client, true))
            .connect(Loopback.HOST, target);
    server.addListener(done -> {
      if (done.isSuccess() && client.isActive()) {
        client.pipeline().addLast(new Relay(server.channel(), false));
        client.config().setAutoRead(true);
      } else {
        client.close();
        server.channel().close();
      }
    });
  }

  private void after(Duration delay, Runnable action) {
    if (delay.isZero()) {
      action.run();
    } else {
      loop.schedule(action, delay.toNanos(), TimeUnit.NANOSECONDS);
    }
  }

  private final class Relay extends ChannelInboundHandlerAdapter {
    private final Channel other;
    private final boolean replies;
    private Duration delay = Duration.ZERO;
    private int underway;

    Relay(Channel other, boolean replies) {
      this.other = other;
      this.replies = replies;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
      if (replies && dropNextReply.getAndSet(false)) {
        ReferenceCountUtil.release(bytes);
        dropped.incrementAndGet();
        other.close();
      } else {
        long received = receivedNanos.getAsLong();
        pass(() -> {
          other.writeAndFlush(bytes);
          if (!replies) {
            longestDelayNanos.accumulateAndGet(System.nanoTime() - received, Math::max);
          }
        });
      }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      pass(other::close);
    }

    private void pass(Runnable delivery) {
      // What follows bytes that are underway takes as long as they do, so it cannot overtake them.
      if (underway++ == 0) {
        delay = replies ? back : outward.get();
      }
      after(
          delay,
          () -> {
            underway--;
            delivery.run();
          });
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable reset) {
      context.close();
    }
  }
}
