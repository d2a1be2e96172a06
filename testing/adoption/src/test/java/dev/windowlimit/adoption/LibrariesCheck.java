package dev.windowlimit.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the starter does to a user's class path. Run by scripts/adoption. */
class LibrariesCheck {

  static List<UserProject> projects() {
    return UserProject.all().toList();
  }

  static List<UserProject> projectsWithEveryOptionalLibrary() {
    return UserProject.all().filter(UserProject::hasActuator).toList();
  }

  @ParameterizedTest
  @MethodSource("projects")
  void everyLibraryKeepsItsVersion(UserProject project) {
    List<String> before = names(project.librariesBeforeAdopting());

    assertThat(before).anyMatch(name -> name.startsWith("spring-cloud-gateway-server"));
    assertThat(names(project.libraries())).containsAll(before);
  }

  @ParameterizedTest
  @MethodSource("projects")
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
  @MethodSource("projects")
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
  @MethodSource("projectsWithEveryOptionalLibrary")
  void everyMethodAndFieldInUseExists(UserProject project) throws IOException {
    for (Path jar : project.windowLimitLibraries()) {
      assertThat(Linkage.gaps(jar, project.libraries())).as(project.toString()).isEmpty();
    }
  }

  private static List<String> names(List<Path> files) {
    return files.stream().map(UserProject::name).toList();
  }
}
