package dev.windowlimit.internal.cost;

import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Finds a request's value for a selector, which Java may spell as freely as YAML. Any thread. */
final class SelectorValues {

  private static final String ROUTE = new Selector.Route().toString();

  /** How each selector was last spelt, which spares parsing it on every send. */
  private final Map<String, String> spellings = new ConcurrentHashMap<>();

  /** Takes the selector in its canonical spelling. */
  @Nullable String find(String selector, Sender sender, Demand demand) {
    if (selector.equals(ROUTE)) {
      return sender.name();
    }
    String value = demand.perValues().get(spellings.getOrDefault(selector, selector));
    if (value != null) {
      return value.strip();
    }
    for (Map.Entry<String, String> given : demand.perValues().entrySet()) {
      if (spells(given.getKey(), selector)) {
        spellings.put(selector, given.getKey());
        return given.getValue().strip();
      }
    }
    return null;
  }

  private static boolean spells(String written, String selector) {
    try {
      return SelectorSyntax.parse(written).toString().equals(selector);
    } catch (IllegalArgumentException _) {
      return false;
    }
  }
}
