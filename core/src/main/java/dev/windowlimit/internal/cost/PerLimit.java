package dev.windowlimit.internal.cost;

import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A limit with a window for each caller or recipient: finds the windows of a request. */
final class PerLimit {

  private final Limit limit;
  private final Optional<Rule> usual;
  private final Map<List<String>, Optional<Rule>> overrides = new HashMap<>();
  private final String keyPrefix;
  private final Digests digests;
  private final @Nullable PhoneNumbers phones;
  private final int recipientSlot;

  /** How each selector was last spelt, which spares parsing it on every send. */
  private final Map<String, String> spellings = new ConcurrentHashMap<>();

  PerLimit(Limit limit, Duration margin, Keys keys, Digests digests) {
    this.limit = limit;
    this.usual = Optional.of(new Rule(limit, limit.rate(), margin));
    this.keyPrefix = keys.perPrefix(limit);
    this.digests = digests;
    this.phones = limit.phoneRegion() == null ? null : new PhoneNumbers(limit.phoneRegion());
    this.recipientSlot = limit.per().indexOf(Limit.RECIPIENT);
    for (var override : limit.overrides().entrySet()) {
      List<String> match = new ArrayList<>(override.getKey());
      if (phones != null && recipientSlot >= 0) {
        phones.canonical(match.get(recipientSlot)).ifPresent(n -> match.set(recipientSlot, n));
      }
      overrides.put(match, override.getValue().map(rate -> new Rule(limit, rate, margin)));
    }
  }

  Limit limit() {
    return limit;
  }

  List<Rule> rules() {
    List<Rule> rules = new ArrayList<>(List.of(usual.orElseThrow()));
    overrides.values().forEach(rule -> rule.ifPresent(rules::add));
    return rules;
  }

  /** Whether the other is the same limit, and kept some caller or recipient for less long. */
  boolean outlasts(PerLimit other) {
    return limit.name().equals(other.limit.name())
        && Stream.of(overrides.keySet(), other.overrides.keySet(), Set.of(List.<String>of()))
            .flatMap(Set::stream)
            .anyMatch(
                values -> spanMicrosOf(values) > other.spanMicrosOf(values) || endsEarly(other));
  }

  /** The keys of a calendar end with its period, which may be at any moment. */
  private boolean endsEarly(PerLimit other) {
    return other.limit.zone() != null && !other.limit.zone().equals(limit.zone());
  }

  private long spanMicrosOf(List<String> values) {
    return overrides.getOrDefault(values, usual).map(Rule::spanMicros).orElse(0L);
  }

  /** The caller's window, unless an override lifts the limit. */
  Optional<PerWindow> windowOfCaller(Demand demand) {
    return windowOf(valuesOf(demand), demand.messages());
  }

  /** Adds one window for each distinct recipient, and returns the keys by position. */
  List<String> addWindowsOfRecipients(Demand demand, List<PerWindow> windows) {
    List<String> recipients = demand.recipients();
    if (recipients.isEmpty()) {
      throw invalid("counts each recipient, but the request names none");
    }
    long each = demand.messages() / recipients.size();
    List<String> values = valuesOf(demand);
    List<String> keys = new ArrayList<>(recipients.size());
    Map<String, PerWindow> distinct = new LinkedHashMap<>(recipients.size() * 2);
    for (String recipient : recipients) {
      values.set(recipientSlot, canonical(recipient.strip(), keys.size()));
      Optional<PerWindow> window = windowOf(values, each);
      window.ifPresent(found -> distinct.merge(found.key(), found, PerLimit::repeated));
      keys.add(window.map(PerWindow::key).orElse(""));
    }
    windows.addAll(distinct.values());
    return keys;
  }

  private static PerWindow repeated(PerWindow first, PerWindow again) {
    return new PerWindow(first.key(), first.rule(), first.rule().cost(first.cost() + again.cost()));
  }

  private Optional<PerWindow> windowOf(List<String> values, long messages) {
    return (overrides.isEmpty() ? usual : overrides.getOrDefault(values, usual))
        .map(
            rule -> new PerWindow(keyPrefix.concat(digests.of(values)), rule, rule.cost(messages)));
  }

  private List<String> valuesOf(Demand demand) {
    List<String> values = new ArrayList<>(limit.per().size());
    for (String selector : limit.per()) {
      String value = selector.equals(Limit.RECIPIENT) ? "" : valueOf(demand, selector);
      if (value == null) {
        throw invalid("has a window for each value of " + selector + ", but the request has none");
      }
      values.add(value.strip());
    }
    return values;
  }

  /** A sender in Java may spell a selector in any way that the configuration can. */
  private @Nullable String valueOf(Demand demand, String selector) {
    String value = demand.perValues().get(spellings.getOrDefault(selector, selector));
    if (value != null) {
      return value;
    }
    for (Map.Entry<String, String> given : demand.perValues().entrySet()) {
      if (spells(given.getKey(), selector)) {
        spellings.put(selector, given.getKey());
        return given.getValue();
      }
    }
    return null;
  }

  private static boolean spells(String written, String selector) {
    try {
      return SelectorSyntax.parse(written).toString().equals(selector);
    } catch (IllegalArgumentException noSelector) {
      return false;
    }
  }

  private String canonical(String recipient, int position) {
    if (phones == null) {
      return recipient;
    }
    return phones
        .canonical(recipient)
        .orElseThrow(
            () -> invalid("counts phone numbers, but recipient " + position + " (from 0) is none"));
  }

  private RefusedException invalid(String cause) {
    return new RefusedException(Reason.INVALID, "Limit '" + limit.name() + "' " + cause + ".");
  }
}
