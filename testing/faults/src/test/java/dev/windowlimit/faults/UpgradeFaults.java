package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Load;
import java.util.List;
import java.util.UUID;

/** The real first release, and then or beside it this one. */
final class UpgradeFaults {
  static final List<Fault> ALL =
      List.of(
          Fault.full(
              "upgrade",
              "The first release is stopped and this one started; a quota, a pause, a caller's"
                  + " window and 200 capped phones hold",
              UpgradeFaults::upgrade),
          Fault.full(
              "side-by-side",
              "A gateway of the first release shares windows, a quota and pauses with two of this"
                  + " one",
              UpgradeFaults::sideBySide));

  private UpgradeFaults() {}

  private static void upgrade(Trial trial) {
    // Keys that no gateway of this release has touched.
    String prefix = "-Dwindow-limit.key-prefix=upgrade-" + UUID.randomUUID();
    Gateway old = trial.rig().firstRelease(prefix);
    Quotas quotas = new Quotas(trial, old);
    quotas.spend(70, old);
    quotas.pause(old);
    quotas.capPhones(old);
    quotas.assertAll(200, oneCaller(trial, old).burst(60));
    stop(old);

    Gateway upgraded = trial.rig().newGateway(prefix).warmUp();
    quotas.assertLeft(30, upgraded);
    quotas.assertPaused(upgraded);
    quotas.assertPhonesCapped(upgraded);
    quotas.assertAll(200, oneCaller(trial, upgraded).burst(40));
    quotas.assertAll(429, oneCaller(trial, upgraded));
    LossFaults.assertNoLossLogged(trial.rig());
    stop(upgraded);
  }

  private static Load oneCaller(Trial trial, Gateway gateway) {
    return trial.load(Route.HOURLY, gateway).header("X-Run", _ -> "caller");
  }

  private static void sideBySide(Trial trial) {
    Rig rig = trial.rig();
    Gateway old = rig.firstRelease();
    Gateway[] all = {old, rig.first(), rig.second()};
    Quotas quotas = new Quotas(trial, rig.first());
    quotas.assertLeft(Quotas.DAILY, all);
    quotas.capPhones(old);
    quotas.assertPhonesCapped();
    for (Gateway pausing : List.of(old, rig.first())) {
      quotas.pause(pausing);
      trial.hold(0.2);
      quotas.assertPaused(all);
      pausing.tell(Route.PAUSED, "resume");
      // Long enough for a pause to be written back, if its end were taken for a loss.
      trial.hold(2);
      quotas.assertNotPaused(all);
    }

    trial.overloadBoth(all);
    trial.hold(4);
    trial.noteShareUsed(Route.QUEUE);
    for (Gateway gateway : all) {
      assertThat(trial.calls(Route.REFUSE)).anyMatch(c -> gateway.served(c) && c.status() == 200);
    }
    LossFaults.assertNoLossLogged(rig);
    stop(old);
  }

  private static void stop(Gateway gateway) {
    gateway.process().terminate();
    gateway.process().awaitExit();
  }
}
