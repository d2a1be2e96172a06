package dev.windowlimit.internal.cost;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Quota;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Works out what requests cost under one version of a channel's settings. Any thread. */
public final class CostCalculator {

  private final ChannelRules rules;
  private final List<PerLimits> perLimits = new ArrayList<>();
  private final Map<String, Rate> rates;
  private final int maxRecipients;
  private final @Nullable String shareBy;
  private final SelectorValues values = new SelectorValues();

  public CostCalculator(Channel channel, Digests digests, int maxRecipients) {
    List<Rule> all = new ArrayList<>();
    Map<String, Rate> byName = new LinkedHashMap<>();
    Map<List<?>, List<Limit>> groups = new LinkedHashMap<>();
    for (Limit limit : channel.limits()) {
      byName.put(limit.name(), limit.rate());
      if (limit.isShared()) {
        all.add(new Rule(limit, limit.rate(), channel.fixedMargin()));
      } else {
        groups.computeIfAbsent(PerLimits.groupOf(limit), _ -> new ArrayList<>()).add(limit);
      }
    }
    for (List<Limit> group : groups.values()) {
      perLimits.add(new PerLimits(group, channel.fixedMargin(), digests));
      perLimits.getLast().rules().forEach(all::add);
    }
    // A request's windows are listed with those of callers first.
    perLimits.sort(Comparator.comparing(PerLimits::capsRecipients));
    this.rates = Collections.unmodifiableMap(byName);
    this.rules = ChannelRules.of(channel, all);
    this.maxRecipients = maxRecipients;
    this.shareBy = channel.sharing() == null ? null : channel.sharing().by().toString();
  }

  public static void requireFewRecipients(long count, int most) {
    if (count > most) {
      throw new RefusedException(
          Reason.TOO_LARGE,
          "The request has %d recipients, and max-recipients is %d. Split the batch."
              .formatted(count, most));
    }
  }

  public ChannelRules rules() {
    return rules;
  }

  /** Throws a {@link RefusedException} if a limit lacks a value, or the request can never fit. */
  public RequestCost costOf(Sender sender, Demand demand) {
    Priority priority = sender.priority();
    String caller = callerOf(sender, demand);
    RequestCost cost =
        perLimits.isEmpty()
            ? sharedOnly(demand.messages(), caller)
            : withPerWindows(sender, demand, caller);
    for (Rule rule : rules.shared()) {
      requireRoom(cost, rule, rule.cost(demand.messages()), priority);
    }
    for (PerWindow window : cost.windows()) {
      for (Rule rule : window.rules()) {
        requireRoom(cost, rule, window.cost(), priority);
      }
    }
    return cost;
  }

  /** Requests with no value for share-by are one caller. */
  public String callerOf(Sender sender, Demand demand) {
    return shareBy == null
        ? ""
        : Objects.requireNonNullElse(values.find(shareBy, sender, demand), "");
  }

  /** The cost of one message, if it needs no per window and can fit at all. */
  public @Nullable RequestCost ofOneMessage(Priority priority) {
    for (Rule rule : rules.shared()) {
      if (rule.capacity(priority) == 0) {
        return null;
      }
    }
    return perLimits.isEmpty() ? sharedOnly(1, "") : null;
  }

  private RequestCost sharedOnly(long messages, String caller) {
    return new RequestCost(rules, messages, List.of(), rates, List.of(), caller);
  }

  private RequestCost withPerWindows(Sender sender, Demand demand, String caller) {
    List<PerWindow> windows = new ArrayList<>(1 + demand.recipients().size());
    List<List<History>> recipients = new ArrayList<>();
    Map<String, Rate> applying = rates;
    for (PerLimits per : perLimits) {
      if (per.capsRecipients()) {
        requireFewRecipients(demand.recipients().size(), maxRecipients);
        recipients.add(per.addWindowsOfRecipients(sender, demand, windows));
        continue;
      }
      PerWindow window = per.windowOfCaller(sender, demand);
      if (window != null) {
        windows.add(window);
      }
      Rate rate = window == null ? null : window.rules().getFirst().rate();
      if (!per.first().rate().equals(rate)) {
        // An override has changed the rate, or has lifted the limit.
        applying = new LinkedHashMap<>(applying);
        applying.compute(per.first().name(), (_, _) -> rate);
      }
    }
    return new RequestCost(rules, demand.messages(), windows, applying, recipients, caller);
  }

  private static Set<History> blocked(RequestCost cost) {
    return cost.windows().stream()
        .filter(window -> window.rules().stream().anyMatch(rule -> rule.rate().limit() == 0))
        .map(PerWindow::history)
        .collect(Collectors.toSet());
  }

  private static void requireRoom(RequestCost cost, Rule rule, long needed, Priority priority) {
    long capacity = rule.capacity(priority);
    if (needed <= capacity) {
      return;
    }
    String name = rule.limit().name();
    if (rule.rate().limit() == 0) {
      long seconds = Timing.seconds(Timing.micros(rule.rate().window()));
      throw new RefusedException(
          new Refusal(
              Reason.QUOTA_EXCEEDED,
              "Limit '" + name + "' lets nothing through.",
              null,
              List.of(name),
              cost.positions(blocked(cost)),
              new Quota(name, 0, seconds, needed, cost.rates())));
    }
    throw new RefusedException(
        Reason.TOO_LARGE,
        "The request can never fit: it needs %d of limit '%s'%s, which allows it %d in a window."
            .formatted(
                needed, name, rule.limit().capsRecipients() ? " for one recipient" : "", capacity));
  }
}
