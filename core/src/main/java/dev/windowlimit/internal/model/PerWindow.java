package dev.windowlimit.internal.model;

import java.util.List;

/**
 * What a request adds to the history of one caller or recipient.
 *
 * @param rules those that it counts for at this cost; a caller's history has just one
 */
public record PerWindow(History history, List<Rule> rules, long cost) {

  /** Both parts in this window together. */
  public PerWindow plus(PerWindow other) {
    return new PerWindow(history, rules, cost + other.cost);
  }

  /** Whether a request may wait for this window; a recipient cap refuses instead. */
  public boolean isQueueable() {
    return !history.store().capsRecipients();
  }
}
