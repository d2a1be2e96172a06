package dev.windowlimit.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the starter does to a user's class path. Run by scripts/adoption. */
class LibrariesCheck {

  static Stream<UserProject> gateways() {
    return UserProject.gateways();
  }

  static Stream<UserProject> workers() {
    return gateways().map(UserProject::worker);
  }

  static Stream<UserProject> gatewaysWithEveryOptionalLibrary() {
    return gateways().filter(UserProject::hasActuator);
  }

  static Stream<UserProject> workersWithEveryOptionalLibrary() {
    return workers().filter(UserProject::hasActuator);
  }

  @ParameterizedTest
  @MethodSource("gateways")
  void everyLibraryOfAGatewayKeepsItsVersion(UserProject project) {
    assertVersionsKept(project, "spring-cloud-gateway-server");
  }

  @ParameterizedTest
  @MethodSource("workers")
  void everyLibraryOfAWorkerKeepsItsVersion(UserProject project) {
    assertVersionsKept(project, "spring-boot-autoconfigure");
  }

  @ParameterizedTest
  @MethodSource("workers")
  void aWorkerGetsNoSpringCloudAndNoWebLibrary(UserProject project) {
    assertThat(names(project.libraries()))
        .noneMatch(name -> name.matches("spring-(cloud|web|boot-web|boot-starter-web).*"))
        .noneMatch(name -> name.matches("(reactor-netty|tomcat|jetty|undertow|jakarta.servlet).*"));
  }

  @ParameterizedTest
  @MethodSource({"gateways", "workers"})
  void addsOnlyTheUsersBootAndNoGateway(UserProject project) {
    List<String> added =
        names(project.libraries()).stream()
            .filter(name -> !names(project.librariesBeforeAdopting()).contains(name))
            .toList();

    assertThat(added).noneMatch(name -> name.startsWith("spring-cloud-"));
    // Netty and Reactor Netty take up further codings when they find these.
    assertThat(added).noneMatch(name -> name.matches("(brotli4j|zstd-jni|jzlib)-.*"));
    assertThat(added)
        .filteredOn(name -> name.startsWith("spring-boot-"))
        .isNotEmpty()
        .allMatch(name -> name.endsWith("-" + project.bootVersion() + ".jar"));
  }

  @ParameterizedTest
  @MethodSource({"gateways", "workers"})
  void getsTheJarsThatWereBuiltWithSourcesAndJavadocBeside(UserProject project) {
    assertThat(names(project.windowLimitLibraries())).hasSize(3);
    for (Path jar : project.windowLimitLibraries()) {
      String name = UserProject.name(jar);
      assertThat(jar).hasSameBinaryContentAs(project.installed(name));
      assertThat(project.installed(name.replace(".jar", "-sources.jar"))).isNotEmptyFile();
      assertThat(project.installed(name.replace(".jar", "-javadoc.jar"))).isNotEmptyFile();
    }
  }

  @ParameterizedTest
  @MethodSource("gatewaysWithEveryOptionalLibrary")
  void everyMethodAndFieldInUseExists(UserProject project) throws IOException {
    for (Path jar : project.windowLimitLibraries()) {
      assertThat(Linkage.gaps(jar, project.libraries())).as(project.toString()).isEmpty();
    }
  }

  @ParameterizedTest
  @MethodSource("workers")
  void aWorkerHasAllThatTheCoreUses(UserProject project) throws IOException {
    assertThat(Linkage.gaps(project.windowLimitLibrary("core"), project.libraries())).isEmpty();
  }

  @ParameterizedTest
  @MethodSource("workersWithEveryOptionalLibrary")
  void aWorkerHasAllThatTheStarterUsesButTheGateway(UserProject project) throws IOException {
    Path starter = project.windowLimitLibrary("spring-boot-starter");
    String[] gateway = {
      "org.springframework.cloud",
      "org.springframework.http",
      "org.springframework.web",
      "reactor.netty"
    };

    assertThat(Linkage.gaps(starter, project.libraries(), gateway)).isEmpty();
  }

  private static void assertVersionsKept(UserProject project, String libraryOfItsKind) {
    List<String> before = names(project.librariesBeforeAdopting());

    assertThat(before).anyMatch(name -> name.startsWith(libraryOfItsKind));
    assertThat(names(project.libraries())).containsAll(before);
  }

  private static List<String> names(List<Path> files) {
    return files.stream().map(UserProject::name).toList();
  }
}
