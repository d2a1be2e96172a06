package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.List;

/** Runs with nothing broken, and runs which show that the suite's checks can fail. */
final class Controls {
  static final List<Fault> ALL =
      List.of(
          Fault.quick("no-fault", "Nothing breaks", Controls::steady),
          Fault.quick(
              "stock-limiter",
              "Control: the stock `RequestRateLimiter` at 10 a second, beside a limited route",
              Controls::stockLimiter),
          Fault.quick(
              "detectors",
              "Control: a buffer is leaked and an event loop blocked on purpose; both are reported",
              Controls::detectors));

  private Controls() {}

  /** Overloads a route of each kind for some windows. */
  static void steady(Trial trial) {
    trial.overloadBoth();
    trial.hold(2);
    trial.awaitStatus(Route.REFUSE, 200);
    trial.noteShareUsed(Route.QUEUE);
  }

  private static void stockLimiter(Trial trial) {
    Gateway gateway = trial.rig().first();
    // Its first call connects to Redis on an event loop, which takes a while.
    trial.start(trial.load(Route.STOCK, gateway)).await();
    trial.start(trial.load(Route.REFUSE).burst(60).messages(number -> 2));
    // Its bucket refills on the whole second, so a burst that starts halfway shows it best.
    trial.hold(1 + (1500 - System.currentTimeMillis() % 1000) % 1000 / 1000.0);
    trial.start(trial.load(Route.STOCK, gateway).rate(40, Duration.ofSeconds(3))).await();

    long worst = trial.arrivals(Route.STOCK).worstWindow(Duration.ofSeconds(1));
    trial.note("the stock limiter's worst window: %s", worst);
    assertThat(Judge.tally(trial.calls(Route.STOCK))).containsOnlyKeys(200, 429);
    assertThat(worst).as("The meter sees a token bucket overshoot").isGreaterThan(10);
  }

  private static void detectors(Trial trial) {
    // A new one, since Netty reports each place that leaks only once.
    Gateway gateway = trial.rig().newGateway();
    gateway.control("block");
    gateway.control("leak");
    Waiting.until(
        () -> gateway.heap() > 0 && gateway.log().contains(Judge.LEAK),
        Trial.PATIENCE,
        () -> "Netty to report the leak");
    assertThat(gateway.takeLog()).contains(FaultGateway.BLOCKED);
    gateway.process().kill();
    gateway.takeLog();
  }
}
