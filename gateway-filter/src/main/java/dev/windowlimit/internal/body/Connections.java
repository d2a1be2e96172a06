package dev.windowlimit.internal.body;

import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.netty.Connection;

/** Finds the Reactor Netty connection under a request. */
public final class Connections {

  private Connections() {}

  /** Null on another server, and for a request that no server made. */
  public static @Nullable Connection of(ServerHttpRequest request) {
    try {
      Object nativeRequest = ServerHttpRequestDecorator.getNativeRequest(request);
      return nativeRequest instanceof Connection connection ? connection : null;
    } catch (IllegalArgumentException | IllegalStateException noNativeRequest) {
      return null;
    }
  }
}
