package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.permit.Permit;
import java.util.function.Consumer;

/** What the holder of a permit does with it. All but the last follow its {@code begin}. */
enum Fate {
  ACCEPTED(Permit::accepted),
  REJECTED(Permit::rejected),
  UNANSWERED(Permit::unanswered),
  NOT_SENT(Permit::notSent),
  ABANDONED(Permit::abandon);

  @SuppressWarnings("ImmutableEnumChecker") // A method reference has no state.
  private final Consumer<Permit> end;

  Fate(Consumer<Permit> end) {
    this.end = end;
  }

  void befall(Permit permit) {
    end.accept(permit);
  }

  boolean reachesProvider() {
    return this != NOT_SENT && this != ABANDONED;
  }
}
