package dev.windowlimit.internal.count;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.windowlimit.internal.body.Body;
import dev.windowlimit.internal.body.Connections;
import dev.windowlimit.internal.model.Selector;
import io.netty.util.NetUtil;
import java.lang.reflect.Method;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;

/**
 * Finds the values of a list of selectors, reading each part of a request once. What the selector
 * at a position finds goes to the target at that position.
 */
final class Sources {

  /** Parsing this much takes some tens of microseconds, about the cost of changing threads. */
  private static final int LARGEST_QUICK_BODY = 16 * 1024;

  /** Spring 6 has only {@code get(Object)}, and Spring 7 only {@code get(String)}. */
  private static final Method GET_HEADER =
      ClassUtils.getMethod(
          HttpHeaders.class,
          "get",
          Map.class.isAssignableFrom(HttpHeaders.class) ? Object.class : String.class);

  private final List<Selector> selectors;
  private final int maxBodySize;
  private final Map<String, List<Integer>> queryFields = new HashMap<>();
  private final Map<String, List<Integer>> formFields = new HashMap<>();
  private final List<Integer> jsonPositions = new ArrayList<>();
  private final Map<Integer, KeyResolver> resolvers = new HashMap<>();
  private final JsonPaths jsonPaths;

  Sources(List<Selector> selectors, Function<String, KeyResolver> beans, int maxBodySize) {
    this.selectors = List.copyOf(selectors);
    this.maxBodySize = maxBodySize;
    List<Selector.Json> paths = new ArrayList<>();
    for (int position = 0; position < selectors.size(); position++) {
      Selector selector = selectors.get(position);
      if (selector instanceof Selector.Query query) {
        queryFields.computeIfAbsent(query.name(), name -> new ArrayList<>()).add(position);
      } else if (selector instanceof Selector.Form form) {
        formFields.computeIfAbsent(form.name(), name -> new ArrayList<>()).add(position);
      } else if (selector instanceof Selector.Json json) {
        jsonPositions.add(position);
        paths.add(json);
      } else if (selector instanceof Selector.Bean bean) {
        resolvers.put(position, beans.apply(bean.name()));
      } else if (selector instanceof Selector.Principal) {
        resolvers.put(position, exchange -> exchange.getPrincipal().mapNotNull(p -> p.getName()));
      }
    }
    this.jsonPaths = JsonText.paths(paths);
  }

  boolean isEmpty() {
    return selectors.isEmpty();
  }

  boolean readsBody() {
    return !jsonPositions.isEmpty() || !formFields.isEmpty();
  }

  /** Whether {@link #resolve} has anything to do. */
  boolean hasResolvers() {
    return !resolvers.isEmpty();
  }

  /** Whether {@link #read} may run on an event loop. */
  boolean isQuick(ServerHttpRequest request, Body body) {
    if (!readsBody() || body.size() == 0) {
      return true;
    }
    HttpHeaders headers = request.getHeaders();
    return body.size() <= LARGEST_QUICK_BODY
        && headers.getFirst(HttpHeaders.CONTENT_ENCODING) == null
        && (formFields.isEmpty() || !Forms.isMultipart(headers));
  }

  /** Finds the values that may take a while: the principal and those of beans. */
  Mono<Void> resolve(ServerWebExchange exchange, Values[] targets) {
    return Flux.fromIterable(resolvers.entrySet())
        .concatMap(
            entry -> entry.getValue().resolve(exchange).doOnNext(targets[entry.getKey()]::text))
        .then();
  }

  /** Finds the values that stand in the request. */
  void read(ServerWebExchange exchange, Body body, Values[] targets) {
    ServerHttpRequest request = exchange.getRequest();
    for (int position = 0; position < targets.length; position++) {
      Selector selector = selectors.get(position);
      if (selector instanceof Selector.Header header) {
        for (Object value : headerValues(request.getHeaders(), header.name())) {
          JsonText.readField(asUtf8(value.toString()), targets[position]);
        }
      } else if (selector instanceof Selector.Path path) {
        String value = ServerWebExchangeUtils.getUriTemplateVariables(exchange).get(path.name());
        Values target = targets[position];
        report(target instanceof Recipients ? wholeSegment(request, value) : value, target);
      } else if (selector instanceof Selector.Route) {
        report(exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getId(), targets[position]);
      } else if (selector instanceof Selector.Ip) {
        report(peer(request), targets[position]);
      }
    }
    if (!queryFields.isEmpty()) {
      forms(queryFields, targets).readQuery(request.getURI().getRawQuery());
    }
    if (readsBody() && body.size() > 0) {
      readBody(request, inflated(request, body), targets);
    }
  }

  private List<byte[]> inflated(ServerHttpRequest request, Body body) {
    HttpHeaders headers = request.getHeaders();
    if (headers.getFirst(HttpHeaders.CONTENT_ENCODING) == null) {
      return body.chunks();
    }
    List<?> lines = headerValues(headers, HttpHeaders.CONTENT_ENCODING);
    List<byte[]> inflated = new ArrayList<>();
    ContentEncoding.of(StringUtils.collectionToCommaDelimitedString(lines))
        .decode(body.chunks(), maxBodySize, inflated::add);
    return inflated;
  }

  private void readBody(ServerHttpRequest request, List<byte[]> content, Values[] targets) {
    if (!jsonPositions.isEmpty()) {
      Values[] jsonTargets = new Values[jsonPositions.size()];
      for (int path = 0; path < jsonTargets.length; path++) {
        jsonTargets[path] = targets[jsonPositions.get(path)];
      }
      String type = request.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE);
      JsonText.readBody(content, Charsets.ofJson(type), jsonPaths, jsonTargets);
    }
    if (!formFields.isEmpty()) {
      forms(formFields, targets).readBody(request, content);
    }
  }

  private static Forms forms(Map<String, List<Integer>> fields, Values[] targets) {
    return new Forms(
        fields::containsKey,
        (name, value) -> {
          for (int position : fields.getOrDefault(name, List.of())) {
            JsonText.readField(value, targets[position]);
          }
        });
  }

  private static void report(@Nullable String value, Values target) {
    if (value != null) {
      target.text(value);
    }
  }

  /** Spring ends a path variable at a semicolon, but the provider gets the recipients after it. */
  private static @Nullable String wholeSegment(ServerHttpRequest request, @Nullable String value) {
    for (PathContainer.Element element : request.getPath().elements()) {
      if (element instanceof PathContainer.PathSegment segment
          && segment.valueToMatch().equals(value)
          && segment.value().contains(";")) {
        return StringUtils.uriDecode(segment.value(), StandardCharsets.UTF_8);
      }
    }
    return value;
  }

  private static List<?> headerValues(HttpHeaders headers, String name) {
    Object values = ReflectionUtils.invokeMethod(GET_HEADER, headers, name);
    return values == null ? List.of() : (List<?>) values;
  }

  /** Netty gives a header one character for each byte, which would hide a full-width comma. */
  private static String asUtf8(String header) {
    int bits = 0;
    for (int i = 0; i < header.length(); i++) {
      bits |= header.charAt(i);
    }
    // ASCII needs nothing, and anything wider than a byte was set by a filter.
    return bits < 0x80 || bits > 0xFF
        ? header
        : new String(header.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8);
  }

  /** Asks the socket itself: the request's address may come from a header that callers set. */
  private static @Nullable String peer(ServerHttpRequest request) {
    Connection connection = Connections.of(request);
    SocketAddress peer =
        connection == null ? request.getRemoteAddress() : connection.channel().remoteAddress();
    return peer instanceof InetSocketAddress socket && !socket.isUnresolved()
        ? NetUtil.toAddressString(socket.getAddress())
        : null;
  }
}
