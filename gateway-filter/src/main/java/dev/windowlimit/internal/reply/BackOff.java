package dev.windowlimit.internal.reply;

import dev.windowlimit.internal.count.ReplyField;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.internal.model.BackOffRule;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.internal.model.SelectorSyntax;
import io.netty.handler.codec.DateFormatter;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Pauses a channel when the provider's reply, as the provider sent it, matches a rule. */
public final class BackOff {

  private static final Pattern SECONDS = Pattern.compile("\\d{1,30}(\\.\\d{1,9})?");

  private record Matcher(BackOffRule rule, @Nullable String header, @Nullable ReplyField field) {

    boolean appliesTo(int status) {
      return rule.statuses().isEmpty() || rule.statuses().contains(status);
    }

    boolean matches(HttpHeaders headers, List<byte[]> body, ChannelLimiter limiter) {
      if (field == null) {
        return header == null || anyListed(headers.getAll(header));
      }
      ReplyField.Reading reading =
          field.read(
              body,
              headers.get(HttpHeaderNames.CONTENT_ENCODING),
              headers.get(HttpHeaderNames.CONTENT_TYPE));
      if (reading.problem() != null) {
        limiter.warnOnce("A back-off rule cannot read a reply, because " + reading.problem() + ".");
      }
      return anyListed(reading.values());
    }

    private boolean anyListed(List<String> found) {
      return found.stream().anyMatch(rule.values()::contains);
    }
  }

  private final List<Matcher> matchers;

  public BackOff(List<BackOffRule> rules) {
    matchers = rules.stream().map(BackOff::matcherOf).toList();
  }

  private static Matcher matcherOf(BackOffRule rule) {
    Selector field = rule.field() == null ? null : SelectorSyntax.parse(rule.field());
    return field instanceof Selector.Header header
        ? new Matcher(rule, header.name(), null)
        : new Matcher(rule, null, field == null ? null : new ReplyField(field));
  }

  public boolean hasRules() {
    return !matchers.isEmpty();
  }

  /** Judges a reply by its head, or returns where to put its body if the rules need that. */
  public @Nullable ReplyStart judge(int status, HttpHeaders headers, ChannelLimiter limiter) {
    for (Matcher matcher : matchers) {
      if (!matcher.appliesTo(status)) {
        continue;
      }
      if (matcher.field() != null) {
        return new ReplyStart(body -> judge(status, headers, body, limiter));
      }
      if (matcher.matches(headers, List.of(), limiter)) {
        pause(matcher.rule(), headers, limiter);
        break;
      }
    }
    return null;
  }

  private void judge(int status, HttpHeaders headers, List<byte[]> body, ChannelLimiter limiter) {
    for (Matcher matcher : matchers) {
      if (matcher.appliesTo(status) && matcher.matches(headers, body, limiter)) {
        pause(matcher.rule(), headers, limiter);
        return;
      }
    }
  }

  private static void pause(BackOffRule rule, HttpHeaders headers, ChannelLimiter limiter) {
    var _ = limiter.pause(pauseFor(rule, headers.get(HttpHeaderNames.RETRY_AFTER), Instant.now()));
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
