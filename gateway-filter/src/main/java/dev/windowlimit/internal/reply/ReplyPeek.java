package dev.windowlimit.internal.reply;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.LastHttpContent;

/**
 * Copies a reply's body as it passes, and holds nothing back. It sits in the connection, so it also
 * sees a reply that a response filter rewrites.
 */
public final class ReplyPeek extends ChannelInboundHandlerAdapter {

  private final ReplyStart copy;

  public ReplyPeek(ReplyStart copy) {
    this.copy = copy;
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (message instanceof HttpContent content) {
      copy.add(content.content().nioBuffer());
      if (message instanceof LastHttpContent) {
        copy.finish();
      }
    }
    context.fireChannelRead(message);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    copy.finish();
    context.fireChannelInactive();
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    copy.finish();
  }
}
