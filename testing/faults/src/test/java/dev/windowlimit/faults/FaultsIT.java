package dev.windowlimit.faults;

import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The quick part of the fault suite. {@code scripts/faults} runs all of it. */
class FaultsIT {
  private static Rig rig;

  static Stream<Fault> quickFaults() {
    return Suite.CATALOGUE.stream().filter(fault -> fault.part() == Fault.Part.QUICK);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("quickFaults")
  void limitHoldsAndEveryRequestIsAnswered(Fault fault) {
    if (rig == null) {
      // On a busy build machine, Redis itself can wait longer than the default for a processor.
      rig = new Rig(Setup.STANDALONE, "window-limit.redis-timeout=2s");
    }
    try {
      Trial.run(fault, rig, new Result());
    } catch (AssertionError | RuntimeException failure) {
      // The fault may have been left in place.
      closeRig();
      throw new AssertionError(fault + " failed", failure);
    }
  }

  @AfterAll
  static void closeRig() {
    if (rig != null) {
      rig.close();
      rig = null;
    }
  }
}
