package dev.windowlimit.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;

/**
 * Where the histories of some {@code per} limits are kept. A limit for callers has a store to
 * itself. Recipient caps share one, so that a phone has one history for all of them.
 */
public record Store(String id, boolean capsRecipients) {

  /** An entry has a bit for each limit of its store. */
  public static final int MOST_LIMITS = 15;

  public static Store of(Limit per) {
    return per.capsRecipients()
        ? new Store("recipients-" + per.per().size(), true)
        : new Store("callers-" + URLEncoder.encode(per.name(), UTF_8), false);
  }

  /** More hashes make each smaller, and a call dearer. A change needs a new format version. */
  public int shards() {
    return capsRecipients ? 256 : 64;
  }
}
