package dev.windowlimit.internal.model;

import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One version of a channel's settings, in the script's terms.
 *
 * @param longestSpanMicros the longest that any send stays in a window
 * @param storeLivesMicros the same for each store of histories
 * @param recoveryMicros how long the channel stays closed when its history may have been lost
 * @param allowsPrefetch whether one permit is as good as another, so that some can be taken ahead
 */
public record ChannelRules(
    Channel channel,
    List<Rule> shared,
    long shortestWindowMicros,
    long longestSpanMicros,
    Map<Store, Long> storeLivesMicros,
    long recoveryMicros,
    boolean allowsPrefetch) {

  /** Closing a longer window after a failover would cost more than the history that it lost. */
  private static final Duration LONGEST_RECOVERED = Duration.ofSeconds(10);

  /** The other gateways need this long to notice a loss, and to write their copies back. */
  private static final long WRITE_BACK_MICROS = 2_000_000;

  public static ChannelRules of(Channel channel, List<Rule> all) {
    long shortest = all.isEmpty() ? 0 : Timing.NEVER;
    long longest = 0;
    // Every gateway that has requests open calls within this time, and says so again.
    long recovery = channel.maxConcurrent() > 0 ? Timing.SILENCE_MICROS : 0;
    Map<Store, Long> lives = new LinkedHashMap<>();
    for (Rule rule : all) {
      shortest = Math.min(shortest, Timing.micros(rule.rate().window()));
      longest = Math.max(longest, rule.longestStayMicros());
      if (rule.rate().window().compareTo(LONGEST_RECOVERED) <= 0) {
        recovery = Math.max(recovery, rule.spanMicros());
      } else if (rule.limit().isShared()) {
        recovery = Math.max(recovery, WRITE_BACK_MICROS);
      }
      if (!rule.limit().isShared()) {
        lives.merge(Store.of(rule.limit()), rule.longestStayMicros(), Math::max);
      }
    }
    List<Rule> shared = all.stream().filter(rule -> rule.limit().isShared()).toList();
    boolean alike =
        channel.maxConcurrent() == 0
            && all.stream().allMatch(rule -> rule.limit().isShared() && !rule.limit().pace());
    return new ChannelRules(channel, shared, shortest, longest, lives, recovery, alike);
  }

  /** What the shared windows let through in so long, at their steady rate, and at least one. */
  public long messagesIn(long micros) {
    return shared.stream()
        .mapToLong(
            rule -> Math.max(1, (long) ((double) rule.rate().limit() * micros / rule.spanMicros())))
        .min()
        .orElse(1);
  }

  /** The longest that any send stays in a per window, or 0. */
  public long longestPerSpanMicros() {
    return storeLivesMicros.isEmpty() ? 0 : Collections.max(storeLivesMicros.values());
  }
}
