package dev.windowlimit.gateway;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.FullHttpResponse;

/**
 * Shows an attempt the provider's reply to a WebSocket handshake, which the gateway keeps to
 * itself.
 */
final class HandshakePeek extends ChannelInboundHandlerAdapter {

  private final Attempt attempt;

  HandshakePeek(Attempt attempt) {
    this.attempt = attempt;
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (message instanceof FullHttpResponse reply) {
      attempt.handshakeAnswered(reply);
    }
    context.fireChannelRead(message);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    attempt.unanswered();
    context.fireChannelInactive();
  }
}
