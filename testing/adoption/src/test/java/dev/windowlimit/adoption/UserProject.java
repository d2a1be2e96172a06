package dev.windowlimit.adoption;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A gateway project that scripts/adoption has built. */
record UserProject(Path folder) {
  private static final String PREFIX = "boot-";

  static Stream<UserProject> all() {
    Path work = Path.of(System.getProperty("adoption.folder"));
    return Stream.of("build", "clone")
        .flatMap(source -> list(work.resolve(source)).stream())
        .filter(folder -> folder.getFileName().toString().startsWith(PREFIX))
        .map(UserProject::new);
  }

  String bootVersion() {
    return folder.getFileName().toString().substring(PREFIX.length());
  }

  Path jar() {
    return folder.resolve("target/gateway.jar");
  }

  List<Path> librariesBeforeAdopting() {
    return list(folder.resolve("before"));
  }

  List<Path> libraries() {
    return list(folder.resolve("after"));
  }

  List<Path> windowLimitLibraries() {
    return libraries().stream().filter(jar -> name(jar).startsWith("window-limit-")).toList();
  }

  boolean hasActuator() {
    return libraries().stream().anyMatch(jar -> name(jar).startsWith("spring-boot-actuator"));
  }

  /** A jar as it came out of the starter's build. */
  Path installed(String name) {
    return folder.resolveSibling("installed").resolve(name);
  }

  static String name(Path file) {
    return file.getFileName().toString();
  }

  @Override
  public String toString() {
    return "Boot " + bootVersion() + ", starter from the " + name(folder.getParent());
  }

  private static List<Path> list(Path folder) {
    return Stream.of(folder.toFile().listFiles()).map(File::toPath).sorted().toList();
  }
}
