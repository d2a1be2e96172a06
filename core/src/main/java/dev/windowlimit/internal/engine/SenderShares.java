package dev.windowlimit.internal.engine;

import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Sender;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A channel's accounts with the byte budget, for each sender and priority. Any thread. */
final class SenderShares {

  /** Further senders have one set of accounts between them. */
  private static final int MOST_SENDERS = 1000;

  /** Apart, or the requests at one stage could leave no bytes for their own next stage. */
  record Shares(ByteBudget.Share bodies, ByteBudget.Share chores, ByteBudget.Share waiters) {

    boolean isCrowded() {
      return waiters.isNearItsEndWith(bodies);
    }
  }

  private final ByteBudget budget;
  private final boolean dryRun;
  private final Map<String, List<Shares>> bySender = new ConcurrentHashMap<>();

  SenderShares(ByteBudget budget, boolean dryRun) {
    this.budget = budget;
    this.dryRun = dryRun;
  }

  Shares of(Sender sender) {
    List<Shares> byPriority = bySender.get(sender.name());
    if (byPriority == null) {
      String name = bySender.size() < MOST_SENDERS ? sender.name() : "";
      byPriority =
          bySender.computeIfAbsent(
              name, _ -> Stream.of(Priority.values()).map(this::open).toList());
    }
    return byPriority.get(sender.priority().rank());
  }

  /** A dry run leaves alone what is kept for urgent requests. */
  private Shares open(Priority priority) {
    Priority paying = dryRun ? Priority.LOW : priority;
    return new Shares(budget.share(paying), budget.share(paying), budget.share(paying));
  }
}
