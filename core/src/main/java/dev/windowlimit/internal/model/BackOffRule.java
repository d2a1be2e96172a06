package dev.windowlimit.internal.model;

import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A provider's reply that pauses the channel.
 *
 * @param statuses the statuses that match; empty matches any
 * @param field a {@code json:} or {@code header:} selector on the reply, if the rule has one
 * @param pause the shortest pause
 * @param maxPause the longest pause that the reply's {@code Retry-After} can ask for
 */
public record BackOffRule(
    Set<Integer> statuses,
    @Nullable String field,
    Set<String> values,
    Duration pause,
    Duration maxPause) {

  public BackOffRule {
    statuses = Set.copyOf(statuses);
    values = Set.copyOf(values);
  }
}
