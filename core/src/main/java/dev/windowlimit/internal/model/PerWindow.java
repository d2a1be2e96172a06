package dev.windowlimit.internal.model;

/** What a request adds to the window of one caller or recipient. */
public record PerWindow(String key, Rule rule, long cost) {

  /** Both parts in this window together. */
  public PerWindow plus(PerWindow other) {
    return new PerWindow(key, rule, cost + other.cost);
  }

  /** Whether a request may wait for this window; a recipient cap refuses instead. */
  public boolean isQueueable() {
    return !rule.limit().capsRecipients();
  }
}
