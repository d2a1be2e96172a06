package dev.windowlimit.adoption;

import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A project that scripts/adoption has built, in the folder {@code SOURCE/boot-VERSION/KIND}. Its
 * kind is {@code gateway} or {@code worker}.
 */
record UserProject(Path folder) {
  private static final String PREFIX = "boot-";

  static Stream<UserProject> gateways() {
    Path work = Path.of(System.getProperty("adoption.folder"));
    return Stream.of("build", "clone")
        .flatMap(source -> list(work.resolve(source)).stream())
        .filter(boot -> name(boot).startsWith(PREFIX))
        .map(boot -> new UserProject(boot.resolve("gateway")));
  }

  /** The worker with the same Boot and the same starter. */
  UserProject worker() {
    return new UserProject(folder.resolveSibling("worker"));
  }

  String bootVersion() {
    return name(folder.getParent()).substring(PREFIX.length());
  }

  /** The command that runs the project's jar. */
  List<String> command(RedisServer redis, Provider provider, String... settings) {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                // Dozens of these are started, and these two make each start cheaper.
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-jar",
                folder.resolve("target/" + name(folder) + ".jar").toString(),
                "--spring.data.redis.url=" + redis.url(),
                "--provider=" + provider.url()));
    command.addAll(List.of(settings));
    return command;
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

  /** The jar of one of Window Limit's modules, such as {@code core}. */
  Path windowLimitLibrary(String module) {
    return libraries().stream()
        .filter(jar -> name(jar).startsWith("window-limit-" + module))
        .findAny()
        .orElseThrow();
  }

  boolean hasActuator() {
    return libraries().stream().anyMatch(jar -> name(jar).startsWith("spring-boot-actuator"));
  }

  /** A jar as it came out of the starter's build. */
  Path installed(String name) {
    return source().resolve("installed").resolve(name);
  }

  static String name(Path file) {
    return file.getFileName().toString();
  }

  @Override
  public String toString() {
    return "the %s on Boot %s, starter from the %s"
        .formatted(name(folder), bootVersion(), name(source()));
  }

  private Path source() {
    return folder.getParent().getParent();
  }

  private static List<Path> list(Path folder) {
    return Stream.of(folder.toFile().listFiles()).map(File::toPath).sorted().toList();
  }
}
