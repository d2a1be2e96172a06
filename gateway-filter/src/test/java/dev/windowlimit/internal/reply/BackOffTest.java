package dev.windowlimit.internal.reply;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.model.BackOffRule;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BackOffTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
                                          | 10000
          3                               | 10000
          ' 30 '                          | 30000
          12.5                            | 12500
          99999999999999999999999         | 60000
          -40                             | 10000
          soon                            | 10000
          Mon, 04 Jan 2027 00:00:45 GMT   | 45000
          Sun, 03 Jan 2027 00:00:45 GMT   | 10000
          """)
  void retryAfterLengthensThePauseWithinTheRulesBounds(String retryAfter, long millis) {
    BackOffRule rule =
        new BackOffRule(Set.of(429), null, Set.of(), Duration.ofSeconds(10), Duration.ofMinutes(1));
    assertThat(BackOff.pauseFor(rule, retryAfter, Instant.parse("2027-01-04T00:00:00Z")))
        .isEqualTo(Duration.ofMillis(millis));
  }
}
