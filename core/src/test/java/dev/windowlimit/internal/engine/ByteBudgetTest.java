package dev.windowlimit.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.ByteBudget.Share;
import dev.windowlimit.policy.Priority;
import org.junit.jupiter.api.Test;

class ByteBudgetTest {

  private final ByteBudget budget = new ByteBudget(16_000);

  private static long fill(Share share) {
    long taken = 0;
    while (share.take(1, 0)) {
      taken++;
    }
    return taken;
  }

  @Test
  void aFloodLeavesANinthAndWhatItGivesBackGoesToTheSmallerShare() {
    Share flood = budget.share(Priority.NORMAL);
    Share other = budget.share(Priority.NORMAL);
    assertThat(fill(flood)).isEqualTo(15_000 * 8 / 9);
    assertThat(other.take(1000, 0)).isTrue();

    flood.giveBack(500);

    assertThat(flood.take(1, 0)).isFalse();
    assertThat(other.take(500, 0)).isTrue();
  }

  @Test
  void theLastSixteenthIsForHighAndNobodyGetsMore() {
    for (int i = 0; i < 20; i++) {
      fill(budget.share(Priority.LOW));
    }
    assertThat(budget.held()).isEqualTo(15_000);
    assertThat(budget.share(Priority.HIGH).take(1000, 0)).isTrue();
    assertThat(budget.share(Priority.HIGH).take(1, 0)).isFalse();
  }

  @Test
  void onlyARequestThatIsAloneMayPassTheBudget() {
    Share share = budget.share(Priority.LOW);
    assertThat(share.take(16_000, 0)).isTrue();
    assertThat(share.take(100, 0)).isFalse();
    assertThat(share.take(100, 16_000)).isTrue();
  }
}
