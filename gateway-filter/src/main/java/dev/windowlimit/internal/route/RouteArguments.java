package dev.windowlimit.internal.route;

import dev.windowlimit.internal.config.Durations;
import dev.windowlimit.internal.config.InvalidConfigurationException;
import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.config.Values;
import dev.windowlimit.internal.count.Counting;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.policy.WhenRedisFails;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.NameUtils;

/** Reads one filter's arguments, and refuses those that are wrong whatever the channel. */
public final class RouteArguments {

  private static final List<String> KEYS =
      List.of(
          "limit",
          "channel",
          "max-wait",
          "recipients",
          "separators",
          "count",
          "broadcast-when",
          "broadcast-size",
          "priority",
          "when-redis-fails",
          "dry-run");
  private static final Pattern UUID =
      Pattern.compile("\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
  private static final Pattern THOUSANDS = Pattern.compile("\\d{3}(?:/.*)?");

  private final String routeId;
  private final Section section;
  private final Map<String, Object> values = new HashMap<>();

  private RouteArguments(String routeId) {
    this.routeId = routeId;
    this.section = Section.ofRoute(routeId);
  }

  public static RoutePolicy read(@Nullable String routeId, Map<String, Object> config) {
    if (routeId == null || routeId.isBlank()) {
      throw new InvalidConfigurationException(
          "The WindowLimit filter with the arguments " + config + " has no route id.",
          "Give the route an id. In Java, add the filter with the factory's addTo method.");
    }
    RouteArguments arguments = new RouteArguments(routeId);
    arguments.refuseSplitNumber(config);
    config.forEach(arguments::take);
    return arguments.policy();
  }

  /** The gateway cuts {@code WindowLimit=1,000/1s} into two arguments. */
  private void refuseSplitNumber(Map<String, Object> config) {
    String limit = String.valueOf(config.get("limit"));
    String next = String.valueOf(config.get("max-wait"));
    if (limit.matches("\\d+") && THOUSANDS.matcher(next).matches()) {
      throw section.wrong(
          "limit",
          limit + "," + next,
          "In the shortcut form, a comma ends a value: write 1000 or 1_000, not 1,000.");
    }
  }

  private void take(String written, Object value) {
    if (written.startsWith(NameUtils.GENERATED_NAME_PREFIX)) {
      throw section.mistake(
          "the shortcut",
          "has the surplus value '" + value + "'",
          "It takes only 'limit, max-wait'. For more, write 'name: WindowLimit' with 'args'.");
    }
    String key =
        KEYS.stream()
            .filter(known -> Section.relaxed(known).equals(Section.relaxed(written)))
            .findFirst()
            .orElseThrow(() -> section.unknown(written, KEYS));
    if (values.put(key, value) != null) {
      throw section.mistake(key, "is given twice, in two spellings", "Remove one.");
    }
  }

  private RoutePolicy policy() {
    Rate limit = one("limit", RouteArguments::limit).orElse(null);
    String channel = one("channel", String::strip).orElse(null);
    if (limit == null && channel == null) {
      throw section.missing(
          "limit or channel",
          "Give a rate, as in WindowLimit=200/1s, or a channel under window-limit.channels.");
    }
    if (limit != null && channel != null) {
      throw section.mistake(
          "limit",
          "is '" + limit + "' and channel is '" + channel + "'",
          "Give only one. To have both, add the rate to the channel's limits.");
    }
    if (limit != null && UUID.matcher(routeId).matches()) {
      throw section.mistake(
          "limit",
          "is '"
              + limit
              + "' on a route with no id, or with a UUID like those the gateway makes up",
          "Give the route an id that is not a UUID: it names the window that gateways share.");
    }
    return new RoutePolicy(limit, channel, sender(), counting());
  }

  private Counting counting() {
    needs("separators", "recipients");
    needs("broadcast-size", "recipients", "broadcast-when");
    return new Counting(
        selectors("recipients"),
        one("separators", text -> text).orElse(Counting.DEFAULT_SEPARATORS),
        one("count", SelectorSyntax::parse).orElse(null),
        selectors("broadcast-when"),
        one("broadcast-size", text -> Values.wholeNumber(text, 1, Demand.MAX_MESSAGES))
            .orElse(null));
  }

  private Sender sender() {
    Sender usual = Sender.named(routeId);
    return new Sender(
        routeId,
        one("priority", text -> Values.choice(text, Priority.class)).orElse(usual.priority()),
        one("max-wait", text -> Durations.parse(text, Duration.ZERO, Sender.LONGEST_WAIT))
            .orElse(usual.maxWait()),
        one("when-redis-fails", RouteArguments::whenRedisFails).orElse(usual.whenRedisFails()),
        one("dry-run", Values::flag).orElse(usual.dryRun()));
  }

  private static Rate limit(String text) {
    if (text.strip().matches("[a-z][a-z0-9-]*")) {
      throw new IllegalArgumentException(
          "Write a rate, such as 200/1s. For a named channel, write 'name: WindowLimit' with"
              + " 'args: { channel: "
              + text.strip()
              + " }'.");
    }
    Rate rate = Rate.parse(text);
    if (rate.monthly()) {
      throw new IllegalArgumentException(
          "A month needs a zone: use a channel under window-limit.channels, or write 30d.");
    }
    return rate;
  }

  private static WhenRedisFails whenRedisFails(String text) {
    if (text.contains("/")) {
      Rate rate = Rate.parse(text);
      if (rate.monthly()) {
        throw new IllegalArgumentException("This window slides: write 30d, or a shorter one.");
      }
      return new WhenRedisFails.LocalRate(rate);
    }
    return switch (text.strip().toLowerCase(Locale.ROOT)) {
      case "reject" -> new WhenRedisFails.Reject();
      case "allow" -> new WhenRedisFails.Allow();
      default ->
          throw new IllegalArgumentException(
              "Write reject, allow, or the rate for each gateway, such as 50/1s.");
    };
  }

  private void needs(String key, String... anyOf) {
    Object value = values.get(key);
    if (value != null && Stream.of(anyOf).noneMatch(values::containsKey)) {
      throw section.wrong(
          key,
          value,
          "It has no effect without " + String.join(" or ", anyOf) + ": add that, or remove it.");
    }
  }

  private <T> Optional<T> one(String key, Function<String, T> parser) {
    Object value = values.get(key);
    if (value instanceof Map<?, ?> entries) {
      throw section.wrong(key, entries.values(), "Write a single value.");
    }
    return section.optional(key, Objects.toString(value, null), parser);
  }

  private List<Selector> selectors(String key) {
    Object value = values.get(key);
    if (value == null) {
      return List.of();
    }
    List<Selector> selectors =
        elements(key, value).stream()
            .map(element -> section.read(key, element.toString().strip(), SelectorSyntax::parse))
            .toList();
    if (selectors.isEmpty()) {
      throw section.mistake(key, "is empty", "Give a selector, such as json:to, or remove it.");
    }
    if (selectors.stream().map(Selector::toString).distinct().count() < selectors.size()) {
      throw section.wrong(key, selectors, "Give each selector once.");
    }
    return selectors;
  }

  /** A list from YAML arrives as a map by index. One text is a list with commas, as in Spring. */
  private Collection<?> elements(String key, Object value) {
    if (value instanceof Collection<?> list) {
      return list;
    }
    if (value instanceof Map<?, ?> entries) {
      if (!entries.keySet().stream().allMatch(index -> index.toString().matches("\\d{1,9}"))) {
        throw section.wrong(
            key, entries, "Write a selector in quotes, such as \"json:to\", or a list of them.");
      }
      return entries.entrySet().stream()
          .sorted(Comparator.comparingInt(entry -> Integer.parseInt(entry.getKey().toString())))
          .map(Map.Entry::getValue)
          .toList();
    }
    return value.toString().isBlank() ? List.of() : List.of(value.toString().split(","));
  }
}
