package dev.windowlimit.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RateTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          200/1s             | 200           | PT1S     | 200/1s
          200/s              | 200           | PT1S     | 200/1s
          ' 200 / 1 s '      | 200           | PT1S     | 200/1s
          200/1S             | 200           | PT1S     | 200/1s
          200/Second         | 200           | PT1S     | 200/1s
          ２００／１ｓ       | 200           | PT1S     | 200/1s
          200\u00a0/\u00a01s | 200           | PT1S     | 200/1s
          1,000/10 min       | 1000          | PT10M    | 1000/10m
          1 000/60s          | 1000          | PT1M     | 1000/1m
          100_000/24H        | 100000        | PT24H    | 100000/1d
          010/2 days         | 10            | PT48H    | 10/2d
          5/1.5s             | 5             | PT1.5S   | 5/1500ms
          5/PT90S            | 5             | PT1M30S  | 5/90s
          0/1ms              | 0             | PT0.001S | 0/1ms
          1000000000000/366d | 1000000000000 | P366D    | 1000000000000/366d
          9/1month           | 9             | P31D     | 9/1month
          9/Month            | 9             | P31D     | 9/1month
          9/31d              | 9             | P31D     | 9/31d
          """)
  void readsRatesAsPeopleWriteThem(String text, long limit, Duration window, String canonical) {
    Rate rate = Rate.parse(text);

    assertThat(rate).isEqualTo(new Rate(limit, window, canonical.endsWith("month")));
    assertThat(rate).hasToString(canonical);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                      | n/window
          200                     | n/window
          200 per second          | n/window
          200/1s/2                | n/window
          /1s                     | whole number
          -1/1s                   | whole number
          1.5/1s                  | whole number
          1,5/1s                  | whole number
          1.000/1s                | whole number
          10k/1d                  | whole number
          1000000000001/1s        | whole number
          18446744073709551617/1s | whole number
          200/                    | one unit
          200/1                   | one unit
          200/-1s                 | one unit
          200/1h30m               | one unit
          200/2months             | one unit
          200/1M                  | m for minutes, or 1month
          200/M                   | m for minutes, or 1month
          200/0                   | from 1ms to 366d
          200/0s                  | from 1ms to 366d
          200/1.5ms               | whole milliseconds
          200/367d                | from 1ms to 366d
          200/999999999999d       | from 1ms to 366d
          200/PT-1S               | from 1ms to 366d
          """)
  void refusesWhatItWouldHaveToGuess(String text, String remedy) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Rate.parse(text))
        .withMessageContaining(remedy);
  }

  @Test
  void readsBackEveryRateThatItPrints() {
    Random random = new Random(1);
    long[] units = {1, 1_000, 60_000, 3_600_000, 86_400_000};
    for (int i = 0; i < 5_000; i++) {
      long unit = units[random.nextInt(units.length)];
      long millis = unit * (1 + random.nextLong(Rate.LONGEST_WINDOW.toMillis() / unit));
      Rate rate = Rate.of(random.nextLong(Rate.MAX_LIMIT + 1), Duration.ofMillis(millis));

      assertThat(Rate.parse(rate.toString())).isEqualTo(rate);
    }
  }

  @Test
  void anyTextGivesARateOrARemedy() {
    List<String> pieces =
        List.of(
            "0",
            "1",
            "7",
            "000",
            "999999999999",
            "/",
            "／",
            " ",
            ",",
            "_",
            ".",
            "-",
            "+",
            "s",
            "ms",
            "m",
            "M",
            "h",
            "d",
            "D",
            "month",
            "P",
            "PT",
            "e9",
            "٣",
            "²",
            "\0",
            "\n",
            "\ud83d",
            "%s");
    Random random = new Random(2);
    int accepted = 0;
    for (int i = 0; i < 30_000; i++) {
      StringBuilder text = new StringBuilder(random.nextBoolean() ? "12/" : "");
      random.ints(random.nextInt(6), 0, pieces.size()).forEach(at -> text.append(pieces.get(at)));
      Rate rate;
      try {
        rate = Rate.parse(text.toString());
      } catch (IllegalArgumentException e) {
        assertThat(e.getMessage()).as("for %s", text).containsIgnoringCase("write ");
        continue;
      }
      accepted++;
      assertThat(Rate.parse(rate.toString())).as("for %s", text).isEqualTo(rate);
    }
    assertThat(accepted).isGreaterThan(300);
  }
}
