package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;

import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Rate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;

/** What a request adds to one window, worked out with none of the product's code. */
record Charge(Limit limit, Rate rate, List<String> window, int cost) {

  static List<Charge> of(Demand demand, List<Limit> limits) {
    List<Charge> charges = new ArrayList<>();
    for (Limit limit : limits) {
      List<String> values =
          limit.isShared()
              ? List.of("")
              : limit.capsRecipients()
                  ? demand.recipients()
                  : List.of(demand.perValues().get(SYSTEM));
      for (String value : new TreeSet<>(values)) {
        int messages =
            limit.capsRecipients() ? Collections.frequency(values, value) : (int) demand.messages();
        int cost = limit.counts() == Limit.Counts.REQUESTS ? 1 : messages;
        List<String> window = List.of(limit.name(), value);
        limit
            .overrides()
            .getOrDefault(List.of(value), Optional.of(limit.rate()))
            .ifPresent(rate -> charges.add(new Charge(limit, rate, window, cost)));
      }
    }
    return charges;
  }
}
