package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Load;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Mixed traffic for a long time, in which nothing may pile up. */
final class Soak {
  private static final Duration LENGTH =
      Duration.ofMinutes(Long.getLong("faults.soak-minutes", 10));
  private static final int SAMPLES = 30;

  static final List<Fault> ALL =
      List.of(
          Fault.once(
              "soak",
              LENGTH.toMinutes()
                  + " minutes of a full queue, batches, callers that hang up, and ever new `per`"
                  + " values and recipients",
              Soak::run));

  private Soak() {}

  private static void run(Trial trial) {
    trial.allow(503);
    Rig rig = trial.rig();
    trial.start(trial.load(Route.QUEUE).rate(45, LENGTH).messages(number -> 1 + number % 5));
    trial.start(trial.load(Route.CALLERS).rate(20, LENGTH).header("X-Caller", n -> "caller-" + n));
    trial.start(trial.load(Route.PHONES).rate(5, LENGTH).body(n -> Bodies.recipients(n * 20L, 20)));
    trial.start(
        Load.to(rig.first().url(Route.QUEUE))
            .rate(5, LENGTH)
            .timeout(Duration.ofMillis(500))
            .onEnd(hungUp -> {}));

    List<Long> first = new ArrayList<>();
    List<Long> second = new ArrayList<>();
    List<Long> redis = new ArrayList<>();
    for (int i = 0; i < SAMPLES; i++) {
      trial.hold(LENGTH.toSeconds() / (SAMPLES + 1.0));
      first.add(rig.first().heap());
      second.add(rig.second().heap());
      redis.add(Long.valueOf(rig.redis().info("used_memory")));
    }
    assertFlat(trial, "first gateway's heap", first, 1 << 20);
    assertFlat(trial, "second gateway's heap", second, 1 << 20);
    assertFlat(trial, "Redis's memory", redis, 1 << 17);
  }

  /** The first third is for warming up. The medians of the other two must agree. */
  private static void assertFlat(Trial trial, String what, List<Long> bytes, long slack) {
    long middle = median(bytes.subList(SAMPLES / 3, 2 * SAMPLES / 3));
    long last = median(bytes.subList(2 * SAMPLES / 3, SAMPLES));
    trial.note(what + " " + middle / 1024 + " KB, then %s KB", last / 1024);
    assertThat(last).as("%s: %s", what, bytes).isLessThan(middle + slack);
  }

  private static long median(List<Long> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }
}
