package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Arrivals;
import java.time.Duration;
import java.util.List;

/** How much of the limit goes out under heavy demand, by the kind of provider. */
final class Shares {
  static final List<Fault> ALL =
      List.of(
          Fault.alone(
              "near-200", "A nearby provider, `200/1s`, refusing", t -> near(t, Route.NEAR, 400)),
          Fault.alone("near-200-queue", "The same, queueing", t -> near(t, Route.NEAR_QUEUE, 400)),
          Fault.alone(
              "near-1500",
              "A nearby provider, `1500/1s`, refusing",
              t -> near(t, Route.FAST, 2250)),
          Fault.alone(
              "near-1500-queue", "The same, queueing", t -> near(t, Route.FAST_QUEUE, 2250)),
          Fault.alone(
              "uneven-way",
              "The way to the provider takes 20 to 70 ms, and the way back 20 ms",
              trial -> measure(trial, Route.UNEVEN, 400, 1, 12, 92)),
          Fault.alone(
              "late-sends",
              "One send in a hundred arrives 200 ms late",
              trial -> measure(trial, Route.LATE, 400, 1, 12, 92)),
          Fault.alone(
              "slow-replies",
              "Replies take 500 ms and close the connection; measured from 10 s on",
              trial -> slowReplies(trial, Route.SLOW)),
          Fault.alone(
              "slow-replies-bean",
              "The same, through `WindowLimiter`",
              trial -> slowReplies(trial, Route.SLOW_BEAN)));

  private Shares() {}

  private static void near(Trial trial, Route route, int perSecond) {
    measure(trial, route, perSecond, 1, 10, 97);
  }

  private static void slowReplies(Trial trial, Route route) {
    trial.replyAfter(route, Duration.ofMillis(500));
    measure(trial, route, 200, 10, 16, 92);
  }

  private static void measure(
      Trial trial, Route route, int perSecond, int fromSecond, int toSecond, int leastPercent) {
    // Room for the whole queue, or the callers would hold the demand back.
    trial.start(trial.load(route).rate(perSecond, Trial.PATIENCE).maxOpen(2 * perSecond));
    measure(trial, route, fromSecond, toSecond, leastPercent);
  }

  /** Judges the share used by loads that have just begun, ends them, and returns what it judged. */
  static Arrivals measure(
      Trial trial, Route route, int fromSecond, int toSecond, int leastPercent) {
    long start = System.nanoTime();
    trial.hold(toSecond);
    trial.stop();
    long from = start + Duration.ofSeconds(fromSecond).toNanos();
    long to = start + Duration.ofSeconds(toSecond).toNanos();
    Arrivals measured = trial.arrivals(route).between(from, to);
    double percent = 100 * measured.shareUsed(route.limit(), route.window());
    // Rounded down, so that a miss never reads as the target.
    trial.note("%s%% of the limit used", (long) percent);
    trial.checkLast(() -> {
      assertThat(percent).as("The share used").isGreaterThanOrEqualTo(leastPercent);
      // The share goes by the spacing of arrivals, and would not show a limiter that stops.
      assertThat(measured.messages())
          .as("Messages in the measured time")
          .isGreaterThanOrEqualTo(
              (toSecond - fromSecond - 1L) * route.limit() * leastPercent / 100);
    });
    return measured;
  }
}
