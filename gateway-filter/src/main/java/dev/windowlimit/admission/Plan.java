package dev.windowlimit.admission;

import dev.windowlimit.policy.Channel;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Limit;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Quota;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.redis.Keys;
import dev.windowlimit.redis.OwnWindow;
import dev.windowlimit.redis.Prolonging;
import dev.windowlimit.redis.Rule;
import dev.windowlimit.redis.Rules;
import dev.windowlimit.redis.ScriptRunner;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A channel's settings, ready for working out what a request costs. Immutable. */
final class Plan {

  private final Channel channel;
  private final Keys keys;
  private final Rules rules;
  private final List<PerLimit> callerLimits = new ArrayList<>();
  private final List<PerLimit> recipientCaps = new ArrayList<>();
  private final Map<String, Rate> rates;
  private final int maxRecipients;
  private final boolean allowsStock;
  private final long shortestSpan;

  Plan(Channel channel, Keys keys, Digests digests, int maxRecipients) {
    this.channel = channel;
    this.keys = keys;
    this.maxRecipients = maxRecipients;
    List<Rule> all = new ArrayList<>();
    Map<String, Rate> byName = new LinkedHashMap<>();
    for (Limit limit : channel.limits()) {
      byName.put(limit.name(), limit.rate());
      if (limit.isShared()) {
        all.add(new Rule(limit, limit.rate(), channel.fixedMargin()));
      } else {
        PerLimit per = new PerLimit(limit, channel.fixedMargin(), keys, digests);
        (limit.capsRecipients() ? recipientCaps : callerLimits).add(per);
        all.addAll(per.rules());
      }
    }
    this.rates = Collections.unmodifiableMap(byName);
    this.rules = Rules.of(all);
    this.allowsStock = channel.limits().stream().allMatch(l -> l.isShared() && !l.pace());
    this.shortestSpan = all.stream().mapToLong(Rule::span).min().orElseThrow();
  }

  Channel channel() {
    return channel;
  }

  Rules rules() {
    return rules;
  }

  /** Whether one permit is as good as another, so that some can be taken ahead. */
  boolean allowsStock() {
    return allowsStock;
  }

  /** Makes the keys last of each {@code per} limit that keeps sends longer than it did before. */
  void prolongKeysOf(Plan earlier, ScriptRunner redis) {
    if (!equals(earlier)) {
      for (PerLimit per :
          perLimits().filter(it -> earlier.perLimits().anyMatch(it::outlasts)).toList()) {
        long span = Rules.of(per.rules()).longestSpan();
        Prolonging.start(redis, keys, per.limit(), Loop.between(0, span + span / 100));
      }
    }
  }

  private Stream<PerLimit> perLimits() {
    return Stream.concat(callerLimits.stream(), recipientCaps.stream());
  }

  boolean capsRecipients() {
    return !recipientCaps.isEmpty();
  }

  long shortestSpan() {
    return shortestSpan;
  }

  /**
   * Finds the request's windows.
   *
   * @throws RefusedException if it lacks a value that a limit needs, or can never fit
   */
  Charge charge(Demand demand, Priority priority) {
    Charge charge =
        callerLimits.isEmpty() && recipientCaps.isEmpty()
            ? new Charge(this, demand.messages(), List.of(), rates, List.of())
            : chargeOwnWindows(demand);
    for (Rule rule : rules.shared()) {
      requireRoom(charge, rule, rule.cost(demand.messages()), priority);
    }
    for (OwnWindow window : charge.windows()) {
      requireRoom(charge, window.rule(), window.cost(), priority);
    }
    return charge;
  }

  /** The charge of one message, if it needs no own window and can fit at all. */
  @Nullable Charge singleMessage(Priority priority) {
    for (Rule rule : rules.shared()) {
      if (rule.capacity(priority) == 0) {
        return null;
      }
    }
    return callerLimits.isEmpty() && recipientCaps.isEmpty()
        ? new Charge(this, 1, List.of(), rates, List.of())
        : null;
  }

  private Charge chargeOwnWindows(Demand demand) {
    List<OwnWindow> windows = new ArrayList<>();
    Map<String, Rate> applying = rates;
    for (PerLimit per : callerLimits) {
      OwnWindow window = per.windowOfCaller(demand).orElse(null);
      if (window == null) {
        applying = new LinkedHashMap<>(applying);
        applying.remove(per.limit().name());
        continue;
      }
      windows.add(window);
      if (!window.rule().rate().equals(per.limit().rate())) {
        applying = new LinkedHashMap<>(applying);
        applying.put(per.limit().name(), window.rule().rate());
      }
    }
    if (!recipientCaps.isEmpty() && demand.recipients().size() > maxRecipients) {
      throw new RefusedException(
          Reason.TOO_LARGE,
          "The request has %d recipients, and max-recipients is %d. Split the batch."
              .formatted(demand.recipients().size(), maxRecipients));
    }
    List<Charge.Cap> caps = new ArrayList<>(recipientCaps.size());
    for (PerLimit cap : recipientCaps) {
      caps.add(cap.addWindowsOfRecipients(demand, windows));
    }
    return new Charge(this, demand.messages(), windows, applying, caps);
  }

  private static void requireRoom(Charge charge, Rule rule, long cost, Priority priority) {
    long capacity = rule.capacity(priority);
    if (cost <= capacity) {
      return;
    }
    String name = rule.limit().name();
    if (rule.rate().limit() == 0) {
      throw new RefusedException(
          new Refusal(
              Reason.QUOTA_EXCEEDED,
              "Limit '" + name + "' lets nothing through.",
              null,
              List.of(name),
              charge.positions(window -> window.rule().rate().limit() == 0),
              new Quota(
                  name,
                  0,
                  Outlook.seconds(Loop.micros(rule.rate().window())),
                  cost,
                  charge.rates())));
    }
    throw new RefusedException(
        Reason.TOO_LARGE,
        "The request can never fit: it needs %d of limit '%s'%s, which allows it %d in a window."
            .formatted(
                cost, name, rule.limit().capsRecipients() ? " for one recipient" : "", capacity));
  }
}
