package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.policy.Priority;

/** An amount for each priority. */
public record Totals(Amount high, Amount normal, Amount low) {

  public static final Totals ZERO = new Totals(Amount.ZERO, Amount.ZERO, Amount.ZERO);

  Amount of(Priority priority) {
    return switch (priority) {
      case HIGH -> high;
      case NORMAL -> normal;
      case LOW -> low;
    };
  }

  /** What goes before a newcomer of this priority. */
  Amount atOrAbove(Priority priority) {
    return switch (priority) {
      case HIGH -> high;
      case NORMAL -> high.plus(normal);
      case LOW -> high.plus(normal).plus(low);
    };
  }

  Totals plus(Waiter waiter) {
    return with(waiter.priority(), of(waiter.priority()).plus(waiter.cost().amount()));
  }

  Totals minus(Waiter waiter) {
    return with(waiter.priority(), of(waiter.priority()).minus(waiter.cost().amount()));
  }

  private Totals with(Priority priority, Amount amount) {
    return switch (priority) {
      case HIGH -> new Totals(amount, normal, low);
      case NORMAL -> new Totals(high, amount, low);
      case LOW -> new Totals(high, normal, amount);
    };
  }
}
