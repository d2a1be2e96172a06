package dev.windowlimit.faults;

import java.util.List;

/** Callers ask for more than a gateway can hold or decide. */
final class OverloadFaults {
  static final List<Fault> ALL = List.of();

  private OverloadFaults() {}
}
