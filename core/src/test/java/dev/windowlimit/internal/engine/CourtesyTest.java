package dev.windowlimit.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.model.Keys;
import org.junit.jupiter.api.Test;

class CourtesyTest {

  private static final Keys CAMPAIGN = new Keys("test", "{campaign}");
  private static final Keys CODES = new Keys("test", "{codes}");

  @Test
  void onlyALargeCallBesideAChannelInUseIsFollowedByARest() {
    Courtesy courtesy = new Courtesy();
    assertThat(courtesy.restUntilMicros(CAMPAIGN, 5000, 20_000, 100_000)).isZero();
    assertThat(courtesy.restUntilMicros(CODES, 1, 20_000, 101_000)).isZero();

    assertThat(courtesy.restUntilMicros(CAMPAIGN, 5000, 20_000, 120_000)).isEqualTo(130_000);
    assertThat(courtesy.restUntilMicros(CAMPAIGN, 5000, 90_000, 220_000)).isEqualTo(235_000);
    assertThat(courtesy.restUntilMicros(CAMPAIGN, 5000, 20_000, 400_000)).isZero();
  }
}
