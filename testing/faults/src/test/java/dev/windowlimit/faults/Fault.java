package dev.windowlimit.faults;

import java.util.function.Consumer;

/**
 * One row of the table.
 *
 * @param script makes the fault happen, and puts the rig right again
 */
record Fault(String name, String description, Setup setup, Part part, Consumer<Trial> script) {

  /** When a fault runs. */
  enum Part {
    /** In every build, and in the full suite. */
    QUICK,
    /** In the full suite. */
    FULL,
    /** In the full suite, with no other rig at work, since it measures speed. */
    ALONE,
    /** In the full suite, one time, since it takes minutes. */
    ONCE
  }

  static Fault quick(String name, String description, Consumer<Trial> script) {
    return new Fault(name, description, Setup.STANDALONE, Part.QUICK, script);
  }

  static Fault full(String name, String description, Consumer<Trial> script) {
    return new Fault(name, description, Setup.STANDALONE, Part.FULL, script);
  }

  static Fault alone(String name, String description, Consumer<Trial> script) {
    return new Fault(name, description, Setup.ORDINARY_JVM, Part.ALONE, script);
  }

  static Fault once(String name, String description, Consumer<Trial> script) {
    return new Fault(name, description, Setup.STANDALONE, Part.ONCE, script);
  }

  Fault on(Setup other) {
    return new Fault(name, description, other, part, script);
  }

  @Override
  public String toString() {
    return name;
  }
}
