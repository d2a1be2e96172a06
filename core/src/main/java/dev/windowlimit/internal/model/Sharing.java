package dev.windowlimit.internal.model;

import java.util.Map;

/**
 * How callers share a channel when they queue.
 *
 * @param by says who a request's caller is
 * @param weights by the caller's value; any other has 1
 */
public record Sharing(Selector by, Map<String, Double> weights) {

  /** Stands in meters for every caller that has no weight of its own. */
  public static final String OTHER = "other";

  public Sharing {
    weights = Map.copyOf(weights);
  }

  public double weightOf(String caller) {
    return weights.getOrDefault(caller, 1.0);
  }

  /** Only a caller that the configuration names may show in meters. */
  public String tagOf(String caller) {
    return weights.containsKey(caller) ? caller : OTHER;
  }
}
