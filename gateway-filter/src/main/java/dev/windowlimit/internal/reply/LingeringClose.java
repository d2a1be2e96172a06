package dev.windowlimit.internal.reply;

import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.DuplexChannel;
import io.netty.util.ReferenceCountUtil;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Closes a connection in stages, as RFC 9112 section 9.6 describes. Closing a socket that has
 * unread bytes resets it, and a caller that is still sending then never reads its answer. So only
 * the sending side is closed at first, and what still comes is thrown away until the caller closes
 * too, or for a few seconds at most.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Whatever fails, the deadline closes the socket.
public final class LingeringClose extends ChannelDuplexHandler {

  private static final long LINGER_SECONDS = 5;

  private boolean lingering;

  /** An HTTP/2 stream ends without its connection, and is left alone. */
  public static void addTo(Channel channel) {
    if (channel instanceof DuplexChannel) {
      channel.pipeline().addFirst(new LingeringClose());
    }
  }

  @Override
  public void close(ChannelHandlerContext context, ChannelPromise promise) {
    DuplexChannel socket = (DuplexChannel) context.channel();
    socket.closeFuture().addListener(closed -> promise.trySuccess());
    if (!lingering && socket.isOpen()) {
      lingering = true;
      Future<?> deadline =
          context.executor().schedule(() -> context.close(), LINGER_SECONDS, TimeUnit.SECONDS);
      socket.closeFuture().addListener(closed -> deadline.cancel(false));
      socket.shutdownOutput();
      context.read();
    }
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object bytes) {
    if (lingering) {
      ReferenceCountUtil.release(bytes);
      context.read();
    } else {
      context.fireChannelRead(bytes);
    }
  }
}
