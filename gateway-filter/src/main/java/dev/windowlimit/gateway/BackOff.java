package dev.windowlimit.gateway;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;

import dev.windowlimit.admission.Gate;
import dev.windowlimit.policy.BackOffRule;
import dev.windowlimit.request.ReplyField;
import dev.windowlimit.request.Selector;
import io.netty.handler.codec.DateFormatter;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import reactor.netty.Connection;
import reactor.netty.http.client.HttpClientResponse;

/** Pauses a channel when the provider's reply, as the provider sent it, matches a rule. */
final class BackOff {

  private static final Pattern SECONDS = Pattern.compile("\\d{1,30}(\\.\\d{1,9})?");

  private record Matcher(BackOffRule rule, @Nullable String header, @Nullable ReplyField field) {

    boolean appliesTo(int status) {
      return rule.statuses().isEmpty() || rule.statuses().contains(status);
    }

    boolean matches(HttpHeaders headers, List<byte[]> body) {
      if (field != null) {
        return anyListed(
            field
                .read(
                    body,
                    headers.get(HttpHeaderNames.CONTENT_ENCODING),
                    headers.get(HttpHeaderNames.CONTENT_TYPE))
                .values());
      }
      return header == null || anyListed(headers.getAll(header));
    }

    private boolean anyListed(List<String> found) {
      return found.stream().anyMatch(rule.values()::contains);
    }
  }

  private final List<Matcher> matchers;

  BackOff(List<BackOffRule> rules) {
    matchers = rules.stream().map(BackOff::matcherOf).toList();
  }

  private static Matcher matcherOf(BackOffRule rule) {
    Selector field = rule.field() == null ? null : Selector.parse(rule.field());
    return field instanceof Selector.Header header
        ? new Matcher(rule, header.name(), null)
        : new Matcher(rule, null, field == null ? null : new ReplyField(field));
  }

  /** Call this as the reply's headers arrive, on their event loop, before any of its body. */
  void watch(ServerWebExchange exchange, Gate gate) {
    if (matchers.isEmpty()) {
      return;
    }
    HttpClientResponse reply = exchange.getAttribute(CLIENT_RESPONSE_ATTR);
    Connection connection = exchange.getAttribute(CLIENT_RESPONSE_CONN_ATTR);
    if (reply == null || connection == null) {
      return;
    }
    int status = reply.status().code();
    HttpHeaders headers = reply.responseHeaders();
    for (Matcher matcher : matchers) {
      if (!matcher.appliesTo(status)) {
        continue;
      }
      if (matcher.field() != null) {
        connection.addHandlerLast(new ReplyPeek(body -> judge(status, headers, body, gate)));
        return;
      }
      if (matcher.matches(headers, List.of())) {
        pause(matcher.rule(), headers, gate);
        return;
      }
    }
  }

  private void judge(int status, HttpHeaders headers, List<byte[]> body, Gate gate) {
    for (Matcher matcher : matchers) {
      if (matcher.appliesTo(status) && matcher.matches(headers, body)) {
        pause(matcher.rule(), headers, gate);
        return;
      }
    }
  }

  private static void pause(BackOffRule rule, HttpHeaders headers, Gate gate) {
    var unused =
        gate.pause(pauseFor(rule, headers.get(HttpHeaderNames.RETRY_AFTER), Instant.now()));
  }

  /** The rule's pause, or the reply's Retry-After if that is longer, up to the rule's most. */
  static Duration pauseFor(BackOffRule rule, @Nullable String retryAfter, Instant now) {
    long asked = retryAfter == null ? 0 : millisOf(retryAfter.strip(), now);
    return Duration.ofMillis(
        Math.max(rule.pause().toMillis(), Math.min(asked, rule.maxPause().toMillis())));
  }

  @SuppressWarnings("JavaUtilDate") // Netty's parser knows all three forms of an HTTP date.
  private static long millisOf(String retryAfter, Instant now) {
    if (SECONDS.matcher(retryAfter).matches()) {
      return (long) (Double.parseDouble(retryAfter) * 1000);
    }
    Date date = DateFormatter.parseHttpDate(retryAfter);
    return date == null ? 0 : date.getTime() - now.toEpochMilli();
  }
}
