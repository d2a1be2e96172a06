package dev.windowlimit.internal.cost;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.policy.Rate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * What a request costs under one version of its channel's settings.
 *
 * @param windows its per windows, those of callers first
 * @param rates the rate of each limit that applies to it
 * @param recipients for each way of telling recipients apart, their histories by position
 * @param caller its value for share-by, which is empty if there is none
 */
public record RequestCost(
    ChannelRules rules,
    long messages,
    List<PerWindow> windows,
    Map<String, Rate> rates,
    List<List<History>> recipients,
    String caller) {

  public Amount amount() {
    return Amount.ofRequest(messages);
  }

  /** The positions of the recipients that have one of these histories. */
  public List<Integer> positions(Set<History> histories) {
    return IntStream.range(0, recipients.isEmpty() ? 0 : recipients.getFirst().size())
        .filter(at -> recipients.stream().anyMatch(each -> histories.contains(each.get(at))))
        .boxed()
        .toList();
  }
}
