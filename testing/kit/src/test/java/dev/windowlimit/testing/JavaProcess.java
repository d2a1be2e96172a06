package dev.windowlimit.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A child JVM, from the same JDK as this one. */
public final class JavaProcess extends ChildProcess {

  private JavaProcess(List<String> command, Map<String, String> environment) {
    super(command, environment);
  }

  /** Runs a class from this JVM's class path. */
  public static JavaProcess start(Class<?> main, List<String> options, List<String> arguments) {
    List<String> all = new ArrayList<>(options);
    all.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    all.addAll(arguments);
    return start(all, Map.of());
  }

  /** Runs {@code java} with just these arguments, and additions to the environment. */
  public static JavaProcess start(List<String> arguments, Map<String, String> environment) {
    List<String> command = new ArrayList<>(List.of(tool("java")));
    command.addAll(arguments);
    return new JavaProcess(command, environment);
  }

  static String tool(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name).toString();
  }
}
