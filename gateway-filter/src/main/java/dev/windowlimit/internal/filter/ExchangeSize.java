package dev.windowlimit.internal.filter;

import org.springframework.http.server.reactive.ServerHttpRequest;

/** The heap that a waiting request holds besides its body, fitted to the growth of a real heap. */
final class ExchangeSize {

  /** The connection, the exchange and the subscribers of the filter chain. */
  private static final int FIXED_BYTES = 10 * 1024;

  /** The server, the URI, the parsed query and a filter that rewrites the path all keep it. */
  private static final int COPIES_OF_TARGET = 6;

  private static final int HEADER_BYTES = 192;

  private ExchangeSize() {}

  static long of(ServerHttpRequest request) {
    long[] bytes = {FIXED_BYTES + (long) COPIES_OF_TARGET * request.getURI().toString().length()};
    request
        .getHeaders()
        .forEach((name, values) -> {
          for (String value : values) {
            bytes[0] += HEADER_BYTES + name.length() + value.length();
          }
        });
    return bytes[0];
  }
}
