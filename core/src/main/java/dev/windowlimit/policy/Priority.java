package dev.windowlimit.policy;

/** The order in which waiting requests get room. Only {@link #HIGH} may use a limit's reserve. */
public enum Priority {
  HIGH(0),
  NORMAL(1),
  LOW(2);

  private final int rank;

  Priority(int rank) {
    this.rank = rank;
  }

  /** The number of priorities that go before this one. */
  public int rank() {
    return rank;
  }
}
