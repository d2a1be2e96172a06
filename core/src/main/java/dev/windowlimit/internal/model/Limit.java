package dev.windowlimit.internal.model;

import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One rule of a provider.
 *
 * @param name names the limit in answers and in its Redis keys
 * @param rate the rate of each window that has no override
 * @param per selectors in their canonical spelling, or {@link #RECIPIENT}; each combination of
 *     their values has a window of its own, and an empty list makes one window shared by all
 * @param overrides rates by the values of {@code per}, in its order; an empty one is unlimited
 * @param phoneRegion the region of recipients that are phone numbers without a country code
 * @param zone makes the window a calendar day or month in this time zone
 * @param reserve the part of the rate that only {@link Priority#HIGH} may use
 * @param pace whether sends are spaced evenly across the window
 */
public record Limit(
    String name,
    Rate rate,
    Counts counts,
    List<String> per,
    Map<List<String>, Optional<Rate>> overrides,
    @Nullable String phoneRegion,
    @Nullable ZoneId zone,
    long reserve,
    boolean pace) {

  /** The entry of {@link #per} that stands for each recipient of a request. */
  public static final String RECIPIENT = "recipient";

  /** What a limit counts. */
  public enum Counts {
    MESSAGES,
    REQUESTS
  }

  public Limit {
    per = List.copyOf(per);
    overrides = Map.copyOf(overrides);
  }

  /** One sliding window of messages, shared by all. */
  public static Limit of(String name, Rate rate) {
    return new Limit(name, rate, Counts.MESSAGES, List.of(), Map.of(), null, null, 0, false);
  }

  /** Whether all requests share one window. */
  public boolean isShared() {
    return per.isEmpty();
  }

  /** The selectors in {@link #per}, parsed. */
  public Stream<Selector> selectors() {
    return per.stream().filter(entry -> !entry.equals(RECIPIENT)).map(SelectorSyntax::parse);
  }

  /** Whether each recipient has a window. Such a limit refuses and never queues. */
  public boolean capsRecipients() {
    return per.contains(RECIPIENT);
  }
}
