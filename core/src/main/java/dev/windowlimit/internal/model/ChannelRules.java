package dev.windowlimit.internal.model;

import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * One version of a channel's settings, in the script's terms.
 *
 * @param all the rules of all limits, overrides included
 * @param longestSpanMicros the longest that any send stays in a window
 * @param recoveryMicros how long the channel stays closed when its history may have been lost
 * @param allowsPrefetch whether one permit is as good as another, so that some can be taken ahead
 */
public record ChannelRules(
    Channel channel,
    List<Rule> shared,
    Set<Rule> all,
    long shortestWindowMicros,
    long longestSpanMicros,
    long recoveryMicros,
    boolean allowsPrefetch) {

  /** Closing a longer window after a failover would cost more than the history that it lost. */
  private static final Duration LONGEST_RECOVERED = Duration.ofSeconds(10);

  public static ChannelRules of(Channel channel, List<Rule> all) {
    long shortest = Timing.NEVER;
    long longest = 0;
    long recovery = 0;
    for (Rule rule : all) {
      shortest = Math.min(shortest, Timing.micros(rule.rate().window()));
      longest = Math.max(longest, rule.longestStayMicros());
      if (rule.rate().window().compareTo(LONGEST_RECOVERED) <= 0) {
        recovery = Math.max(recovery, rule.spanMicros());
      }
    }
    List<Rule> shared = all.stream().filter(rule -> rule.limit().isShared()).toList();
    boolean alike = all.stream().allMatch(rule -> rule.limit().isShared() && !rule.limit().pace());
    return new ChannelRules(channel, shared, Set.copyOf(all), shortest, longest, recovery, alike);
  }
}
