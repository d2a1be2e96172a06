package dev.windowlimit.internal.cost;

import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Store;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The limits that read the same history: one limit for callers, or all the caps that tell
 * recipients apart in the same way. Finds the windows of a request.
 */
final class PerLimits {

  private final Limit first;
  private final Store store;
  private final List<Rule> usual;

  /** For the values that any of the limits has an override for, the rules of them all. */
  private final Map<List<String>, List<Rule>> overridden = new HashMap<>();

  private final boolean countsDiffer;
  private final Digests digests;
  private final @Nullable PhoneNumbers phones;

  private final SelectorValues selectors = new SelectorValues();

  PerLimits(List<Limit> limits, Duration margin, Digests digests) {
    this.first = limits.getFirst();
    this.store = Store.of(first);
    this.usual = limits.stream().map(limit -> new Rule(limit, limit.rate(), margin)).toList();
    this.countsDiffer = limits.stream().anyMatch(limit -> limit.counts() != first.counts());
    this.digests = digests;
    this.phones = first.phoneRegion() == null ? null : new PhoneNumbers(first.phoneRegion());
    for (Limit limit : limits) {
      for (List<String> values : limit.overrides().keySet()) {
        overridden.computeIfAbsent(
            values, _ -> usual.stream().flatMap(rule -> ruleFor(values, rule, margin)).toList());
      }
    }
  }

  private static Stream<Rule> ruleFor(List<String> values, Rule usual, Duration margin) {
    var override = usual.limit().overrides().get(values);
    return override == null
        ? Stream.of(usual)
        : override.stream().map(rate -> new Rule(usual.limit(), rate, margin));
  }

  /** Limits with equal answers read the same history. */
  static List<?> groupOf(Limit per) {
    return List.of(Store.of(per), per.per(), Optional.ofNullable(per.phoneRegion()));
  }

  Limit first() {
    return first;
  }

  boolean capsRecipients() {
    return store.capsRecipients();
  }

  Stream<Rule> rules() {
    return Stream.concat(usual.stream(), overridden.values().stream().flatMap(List::stream))
        .distinct();
  }

  /** The caller's window, unless an override lifts the limit. */
  @Nullable PerWindow windowOfCaller(Sender sender, Demand demand) {
    List<String> values = valuesOf(sender, demand);
    List<Rule> rules = rulesOf(values);
    return rules.isEmpty()
        ? null
        : new PerWindow(digests.of(store, values), rules, rules.getFirst().cost(demand.messages()));
  }

  /** Adds the windows of each distinct recipient, and returns the histories by position. */
  List<History> addWindowsOfRecipients(Sender sender, Demand demand, List<PerWindow> windows) {
    List<String> recipients = demand.recipients();
    if (recipients.isEmpty()) {
      throw invalid("counts each recipient, but the request names none");
    }
    long each = demand.messages() / recipients.size();
    List<String> values = valuesOf(sender, demand);
    int slot = first.per().indexOf(Limit.RECIPIENT);
    List<History> histories = new ArrayList<>(recipients.size());
    Map<History, PerWindow> inMessages = LinkedHashMap.newLinkedHashMap(recipients.size());
    for (String recipient : recipients) {
      values.set(slot, canonical(recipient.strip(), histories.size()));
      History history = digests.of(store, values);
      histories.add(history);
      inMessages.merge(history, new PerWindow(history, rulesOf(values), each), PerWindow::plus);
    }
    if (!countsDiffer && first.counts() == Limit.Counts.MESSAGES) {
      inMessages.values().stream().filter(all -> !all.rules().isEmpty()).forEach(windows::add);
    } else {
      addByUnit(List.copyOf(inMessages.values()), windows);
    }
    return histories;
  }

  /** Several messages to one recipient are one request, so they cost the limits differently. */
  private void addByUnit(List<PerWindow> inMessages, List<PerWindow> windows) {
    for (Limit.Counts unit : Limit.Counts.values()) {
      Map<List<Rule>, List<Rule>> ofUnit = new HashMap<>();
      for (PerWindow all : inMessages) {
        List<Rule> rules = unit == Limit.Counts.MESSAGES ? all.rules() : List.of();
        if (all.cost() > 1) {
          rules = ofUnit.computeIfAbsent(all.rules(), mixed -> counting(unit, mixed));
        }
        if (!rules.isEmpty()) {
          windows.add(new PerWindow(all.history(), rules, rules.getFirst().cost(all.cost())));
        }
      }
    }
  }

  private static List<Rule> counting(Limit.Counts unit, List<Rule> rules) {
    return rules.stream().filter(rule -> rule.limit().counts() == unit).toList();
  }

  private List<Rule> rulesOf(List<String> values) {
    return overridden.isEmpty() ? usual : overridden.getOrDefault(values, usual);
  }

  private List<String> valuesOf(Sender sender, Demand demand) {
    List<String> values = new ArrayList<>(first.per().size());
    for (String selector : first.per()) {
      String value =
          selector.equals(Limit.RECIPIENT) ? "" : selectors.find(selector, sender, demand);
      if (value == null) {
        throw invalid("has a window for each value of " + selector + ", but the request has none");
      }
      values.add(value);
    }
    return values;
  }

  private String canonical(String recipient, int position) {
    if (phones == null) {
      return recipient;
    }
    return phones
        .canonical(recipient)
        .orElseThrow(() ->
            new RefusedException(
                Reason.INVALID,
                "The recipient at index %d is not a phone number, which limit '%s' needs."
                    .formatted(position, first.name())));
  }

  private RefusedException invalid(String cause) {
    return new RefusedException(Reason.INVALID, "Limit '" + first.name() + "' " + cause + ".");
  }
}
