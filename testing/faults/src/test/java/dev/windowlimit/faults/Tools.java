package dev.windowlimit.faults;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The programs beyond one Redis that the full suite needs. {@code scripts/faults} names them. */
final class Tools {
  private Tools() {}

  /** For {@code 6.2}, {@code 7}, {@code 8} or {@code valkey}. */
  static Path redis(String version) {
    return Path.of(property("faults.redis." + version));
  }

  /** The class path of a gateway of the first release. */
  static String firstRelease() {
    return property("faults.first-release");
  }

  /** An environment in which libfaketime sets a program's clock, by the settings given. */
  static Map<String, String> fakeTime(Map<String, String> settings) {
    Map<String, String> environment = new HashMap<>(settings);
    environment.put("LD_PRELOAD", property("faults.libfaketime"));
    return environment;
  }

  private static String property(String name) {
    String value = System.getProperty(name, "");
    if (value.isEmpty()) {
      throw new IllegalStateException(name + " is not set. scripts/faults sets it, on Linux.");
    }
    return value;
  }
}
