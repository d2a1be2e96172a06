package dev.windowlimit.redis;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * What each call says about a channel's limits. Times are microseconds.
 *
 * @param shared the rules of the shared limits
 * @param all the rules of all limits, overrides included
 * @param shortestWindow the shortest of their windows
 * @param longestSpan the longest that any send stays in a window
 * @param recovery how long the channel stays closed when its history may have been lost
 */
public record Rules(
    List<Rule> shared, Set<Rule> all, long shortestWindow, long longestSpan, long recovery) {

  /** Closing a longer window after a failover would cost more than the history that it lost. */
  private static final Duration LONGEST_RECOVERED = Duration.ofSeconds(10);

  /** A calendar day or month is longer than its nominal window when the clocks go back. */
  private static final long CLOCK_CHANGE = 7_200_000_000L;

  /** Sums up all rules of a channel, overrides included. */
  public static Rules of(List<Rule> all) {
    long shortest = Long.MAX_VALUE;
    long longest = 0;
    long recovery = 0;
    for (Rule rule : all) {
      shortest = Math.min(shortest, TimeUnit.MICROSECONDS.convert(rule.rate().window()));
      longest = Math.max(longest, rule.span() + (rule.isCalendar() ? CLOCK_CHANGE : rule.grace()));
      if (rule.rate().window().compareTo(LONGEST_RECOVERED) <= 0) {
        recovery = Math.max(recovery, rule.span());
      }
    }
    return new Rules(
        all.stream().filter(r -> r.limit().isShared()).toList(),
        Set.copyOf(all),
        shortest,
        longest,
        recovery);
  }
}
