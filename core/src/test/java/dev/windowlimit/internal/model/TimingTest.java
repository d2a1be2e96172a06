package dev.windowlimit.internal.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** The orderings that the comments in {@link Timing} state. */
class TimingTest {

  @Test
  void prefetchedPermitsAreRenewedThenLapseThenAreGivenUpOn() {
    assertThat(
            List.of(
                Timing.REPORT_GAP_MICROS,
                Timing.PREFETCH_LIFE_MICROS,
                Timing.PREFETCH_HELD_MICROS,
                Timing.PREFETCH_WAIT_MICROS))
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @Test
  void aGatewayCallsBeforeItIsTakenForSilentEvenIfTheCallTakesAQuarterOfASecond() {
    assertThat(Timing.LEASE_RENEWAL_MICROS + 250_000).isLessThan(Timing.SILENCE_MICROS);
    assertThat(Timing.SILENCE_MICROS).isLessThan(Timing.LEASE_MICROS);
  }

  @Test
  void aHarmlessLagIsWithinTheLearntMargin() {
    assertThat(Timing.HARMLESS_LAG_MICROS).isLessThan(Timing.LEARNT_MARGIN_MICROS);
  }

  @Test
  void aLeaseOutlastsAStallOfTenSecondsThatBeginsJustBeforeARenewal() {
    assertThat(Timing.LEASE_RENEWAL_MICROS + 10_000_000).isLessThan(Timing.LEASE_MICROS);
  }

  @Test
  void aQueueSummaryOutlastsARenewalThatIsMissedAndLapsesBeforeItsGatewayIsSilent() {
    assertThat(2 * Timing.SUMMARY_RENEWAL_MICROS).isLessThan(Timing.SUMMARY_LIFE_MICROS);
    assertThat(Timing.SUMMARY_LIFE_MICROS).isLessThan(Timing.SILENCE_MICROS);
  }

  @Test
  void aPauseOrAResetReachesAllGatewaysWithinTheHundredMillisecondsThatTheDocsPromise() {
    assertThat(Timing.PREFETCH_LIFE_MICROS).isLessThanOrEqualTo(100_000);
    assertThat(Timing.FORECAST_LIFE_MICROS).isLessThanOrEqualTo(100_000);
  }
}
