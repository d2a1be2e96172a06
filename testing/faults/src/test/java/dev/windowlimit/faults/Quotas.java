package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Load;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** What must outlast a fault: a daily quota, a pause and the caps of some phones. */
final class Quotas {
  static final int DAILY = 100;
  private static final int PHONES = 200;
  private static final AtomicLong UNUSED_PHONES = new AtomicLong();

  private final Trial trial;
  private final long firstPhone = UNUSED_PHONES.getAndAdd(PHONES + 1);

  /** Begins with nothing spent and no pause, whatever earlier trials have left. */
  Quotas(Trial trial, Gateway gateway) {
    this.trial = trial;
    gateway.tell(Route.QUOTA, "reset");
    gateway.tell(Route.PAUSED, "resume");
    // Until the other gateways have seen it.
    trial.hold(0.2);
  }

  void spend(int messages, Gateway gateway) {
    assertAll(200, trial.load(Route.QUOTA, gateway).messages(_ -> messages));
  }

  void pause(Gateway gateway) {
    gateway.tell(Route.PAUSED, "pause");
  }

  void capPhones(Gateway gateway) {
    assertAll(
        200, trial.load(Route.CAPPED, gateway).body(_ -> Bodies.recipients(firstPhone, PHONES)));
  }

  /** Just so much of the daily quota is left, which is then spent. */
  void assertLeft(int messages, Gateway... gateways) {
    Load load = trial.load(Route.QUOTA, gateways).burst(messages + 20).maxOpen(1);
    assertThat(statuses(load).getOrDefault(200, 0L))
        .as("What was left of the daily quota%s", Judge.excerpts(trial.rig()))
        .isEqualTo(messages);
  }

  void assertPaused(Gateway... gateways) {
    assertAll(429, trial.load(Route.PAUSED, gateways).burst(4));
  }

  void assertNotPaused(Gateway... gateways) {
    assertAll(200, trial.load(Route.PAUSED, gateways).burst(4));
  }

  /** Each capped phone is refused, and another passes. */
  void assertPhonesCapped(Gateway... gateways) {
    Load each = trial.load(Route.CAPPED, gateways).burst(PHONES).maxOpen(10);
    assertAll(429, each.body(number -> Bodies.recipients(firstPhone + number, 1)));
    assertAll(
        200,
        trial.load(Route.CAPPED, gateways).body(_ -> Bodies.recipients(firstPhone + PHONES, 1)));
  }

  void assertAll(int status, Load load) {
    assertThat(statuses(load)).as(Judge.excerpts(trial.rig())).containsOnlyKeys(status);
  }

  private Map<Integer, Long> statuses(Load load) {
    return Judge.tally(trial.run(load));
  }
}
