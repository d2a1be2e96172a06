package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Loop;
import dev.windowlimit.benchmark.gateway.Tally;
import dev.windowlimit.testing.Loopback;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * A closed loop of HTTP requests to one gateway, on one thread. Unlike the usual tools it can run
 * for a fraction of a second, keeps its connections between turns and tells a 429 from a 503.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A write that fails ends in a closed connection.
final class HttpLoad {
  private static final EventLoopGroup THREAD =
      new MultiThreadIoEventLoopGroup(
          1, new DefaultThreadFactory("http-load", true), NioIoHandler.newFactory());

  private final Deque<Channel> idle = new ArrayDeque<>();
  private final Bootstrap bootstrap;

  HttpLoad(int port) {
    bootstrap =
        new Bootstrap()
            .group(THREAD)
            .channel(NioSocketChannel.class)
            .remoteAddress(Loopback.HOST, port)
            .handler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    channel.pipeline().addLast(new HttpResponseDecoder());
                  }
                });
  }

  Traffic.Running start(int connections, List<Request> requests) {
    return start(connections, requests, Long.MAX_VALUE, Loop::stop);
  }

  /** Sends each request once, on one connection. */
  Tally inTurn(List<Request> requests) {
    return start(1, requests, requests.size(), Loop::await).stop(Rounds.PATIENCE);
  }

  private Traffic.Running start(
      int connections, List<Request> requests, long most, BiFunction<Loop, Duration, Tally> end) {
    idle.removeIf(channel -> !channel.isActive());
    while (idle.size() < connections) {
      idle.add(bootstrap.connect().syncUninterruptibly().channel());
    }
    List<Channel> channels = Stream.generate(idle::remove).limit(connections).toList();
    Loop loop = new Loop(connections);
    for (int i = 0; i < connections; i++) {
      channels
          .get(i)
          .pipeline()
          .addLast(new Caller(loop, requests, i * requests.size() / connections, most));
    }
    return patience -> {
      Tally tally = end.apply(loop, patience);
      if (tally.unanswered() == 0) {
        channels.forEach(idle::push);
      } else {
        channels.forEach(Channel::close);
      }
      return tally;
    };
  }

  private static final class Caller extends SimpleChannelInboundHandler<HttpObject> {
    private final Loop loop;
    private final List<Request> requests;
    private int next;
    private long left;
    private int status;

    Caller(Loop loop, List<Request> requests, int first, long most) {
      this.loop = loop;
      this.requests = requests;
      this.next = first;
      this.left = most;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
      send(context);
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
      if (part instanceof HttpResponse response) {
        status = response.status().code();
      }
      if (part instanceof LastHttpContent) {
        if (status == 200 || status == 429) {
          loop.count(status == 200);
        } else {
          loop.fail("HTTP " + status);
        }
        send(context);
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
      loop.fail(error.toString());
    }

    private void send(ChannelHandlerContext context) {
      if (loop.goOn(left-- > 0)) {
        context.writeAndFlush(requests.get(next++ % requests.size()).bytes().retainedDuplicate());
      } else {
        context.pipeline().remove(this);
      }
    }
  }
}
