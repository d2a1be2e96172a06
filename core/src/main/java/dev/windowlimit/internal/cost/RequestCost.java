package dev.windowlimit.internal.cost;

import static java.util.stream.Collectors.toSet;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.policy.Rate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What a request costs under one version of its channel's settings.
 *
 * @param windows its per windows, those of callers first
 * @param rates the rate of each limit that applies to it
 * @param recipientKeys for each recipient cap, the key of each recipient's window by position
 */
public record RequestCost(
    ChannelRules rules,
    long messages,
    List<PerWindow> windows,
    Map<String, Rate> rates,
    List<List<String>> recipientKeys) {

  public Amount amount() {
    return Amount.ofRequest(messages);
  }

  /** The positions of the recipients that have such a window. */
  public List<Integer> positions(Predicate<PerWindow> test) {
    if (recipientKeys.isEmpty()) {
      return List.of();
    }
    Set<String> keys = windows.stream().filter(test).map(PerWindow::key).collect(toSet());
    List<Integer> positions = new ArrayList<>();
    for (int position = 0; position < recipientKeys.get(0).size(); position++) {
      for (List<String> cap : recipientKeys) {
        if (keys.contains(cap.get(position))) {
          positions.add(position);
          break;
        }
      }
    }
    return List.copyOf(positions);
  }
}
