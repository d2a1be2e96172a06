package dev.windowlimit.internal.count;

import dev.windowlimit.internal.cost.CostCalculator;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the selectors find in one request, and the demand that it adds up to: (named recipients +
 * broadcasts × broadcast size) × count.
 */
final class Tally {

  /**
   * What is the same for all of a route's requests.
   *
   * @param perKeys the canonical spellings of {@code per}
   * @param required how many of {@code per} a request must have; one more is for share-by
   * @param mostKept the most recipients under a recipient cap, or 0 if there is no cap
   */
  record Rules(
      Counting counting,
      Separators separators,
      List<Selector> per,
      List<String> perKeys,
      int required,
      int mostKept) {

    /** All selectors, in the order of {@link Tally#targets}. */
    List<Selector> selectors() {
      List<Selector> selectors = new ArrayList<>(counting.recipients());
      selectors.addAll(counting.broadcastWhen());
      selectors.addAll(per);
      if (counting.count() != null) {
        selectors.add(counting.count());
      }
      return selectors;
    }
  }

  private final Rules rules;
  private final Recipients[] recipients;
  private final BroadcastMark[] marks;
  private final OneValue[] per;
  private final @Nullable OneValue count;
  private final Values[] targets;

  Tally(Rules rules) {
    Counting counting = rules.counting();
    this.rules = rules;
    this.recipients = new Recipients[counting.recipients().size()];
    this.marks = new BroadcastMark[counting.broadcastWhen().size()];
    this.per = new OneValue[rules.per().size()];
    this.count = counting.count() == null ? null : new OneValue(counting.count(), "count");
    this.targets =
        new Values[recipients.length + marks.length + per.length + (count == null ? 0 : 1)];
    int position = 0;
    for (int i = 0; i < recipients.length; i++) {
      recipients[i] =
          new Recipients(counting.recipients().get(i), rules.separators(), rules.mostKept());
      targets[position++] = recipients[i];
    }
    for (int i = 0; i < marks.length; i++) {
      marks[i] = new BroadcastMark(counting.broadcastWhen().get(i));
      targets[position++] = marks[i];
    }
    for (int i = 0; i < per.length; i++) {
      per[i] = new OneValue(rules.per().get(i), i < rules.required() ? "per" : "share-by");
      targets[position++] = per[i];
    }
    if (count != null) {
      targets[position] = count;
    }
  }

  Values[] targets() {
    return targets;
  }

  /** Adds up what was found. The body is missing if a selector reads it and there is none. */
  Demand demand(boolean bodyMissing) {
    long audience = Math.min(audience(bodyMissing), Demand.MAX_MESSAGES + 1);
    long messages = audience * (count == null ? 1 : count.asCount());
    if (messages > Demand.MAX_MESSAGES) {
      throw new RefusedException(
          Reason.TOO_LARGE, "The request carries more than " + Demand.MAX_MESSAGES + " messages.");
    }
    return new Demand(messages, kept(audience), perValues());
  }

  private long audience(boolean bodyMissing) {
    long named = 0;
    long broadcasts = 0;
    boolean present = false;
    for (Recipients found : recipients) {
      named += found.named();
      broadcasts += found.broadcasts();
      present |= found.present();
    }
    if (broadcasts > 0) {
      return named + broadcasts * broadcastSize("The request is addressed to everyone");
    }
    for (BroadcastMark mark : marks) {
      if (mark.found()) {
        return named + broadcastSize(mark.selector() + " marks a broadcast");
      }
    }
    if (named > 0 || recipients.length == 0) {
      return Math.max(named, 1);
    }
    String nobody = "There is no recipient in " + recipientSelectors();
    if (present || bodyMissing) {
      throw new RefusedException(Reason.INVALID, nobody + (present ? "." : ": the body is empty."));
    }
    return broadcastSize(nobody);
  }

  private long broadcastSize(String cause) {
    Long size = rules.counting().broadcastSize();
    if (size != null && rules.mostKept() == 0) {
      return Math.min(size, Demand.MAX_MESSAGES + 1);
    }
    throw new RefusedException(
        Reason.INVALID,
        cause
            + ", so the size of the audience is unknown, and "
            + (rules.mostKept() == 0
                ? "the route has no broadcast-size."
                : "a limit for each recipient needs them named."));
  }

  private String recipientSelectors() {
    return rules.counting().recipients().stream()
        .map(Selector::toString)
        .collect(Collectors.joining(" or "));
  }

  private List<String> kept(long audience) {
    if (rules.mostKept() == 0) {
      return List.of();
    }
    CostCalculator.requireFewRecipients(audience, rules.mostKept());
    List<String> kept = new ArrayList<>((int) audience);
    for (Recipients found : recipients) {
      kept.addAll(found.kept());
    }
    return List.copyOf(kept);
  }

  private Map<String, String> perValues() {
    if (per.length == 0) {
      return Map.of();
    }
    Map<String, String> values = new HashMap<>();
    for (int i = 0; i < per.length; i++) {
      if (i < rules.required() || per[i].isPresent()) {
        values.put(rules.perKeys().get(i), per[i].asText());
      }
    }
    return Map.copyOf(values);
  }
}
