package dev.windowlimit.autoconfigure;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaFieldAccess;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the published modules to the design that docs/how-it-works.md describes. */
class ArchitectureTest {

  private static final String ROOT = "dev.windowlimit.";
  private static final JavaClasses ALL = classesOf("core", "gateway-filter", "autoconfigure");

  private static JavaClasses classesOf(String... modules) {
    return new ClassFileImporter()
        .importPaths(
            Stream.of(modules).map(each -> Path.of("..", each, "target/classes")).toList());
  }

  @Test
  void aPackageImportsOnlyThoseAboveItInTheDocs() throws IOException {
    String page = Files.readString(Path.of("../docs/how-it-works.md"));
    List<String> packages =
        Pattern.compile("(?m)^\\|[^|]*\\| `([a-z.]+)` \\|")
            .matcher(page.substring(page.indexOf("## Packages")))
            .results()
            .map(row -> ROOT + row.group(1))
            .toList();

    assertThat(ALL.stream().map(JavaClass::getPackageName).distinct())
        .containsExactlyInAnyOrderElementsOf(packages);
    for (int row = 0; row < packages.size() - 1; row++) {
      noClasses()
          .that()
          .resideInAPackage(packages.get(row))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(packages.subList(row + 1, packages.size()).toArray(String[]::new))
          .check(ALL);
    }
  }

  @Test
  void noClassesFormACycle() {
    SliceAssignment byTopLevelClass =
        new SliceAssignment() {
          @Override
          public SliceIdentifier getIdentifierOf(JavaClass type) {
            return type.getName().startsWith(ROOT)
                ? SliceIdentifier.of(type.getName().replaceAll("\\$.*", ""))
                : SliceIdentifier.ignore();
          }

          @Override
          public String getDescription() {
            return "top-level classes";
          }
        };
    slices().assignedFrom(byTopLevelClass).should().beFreeOfCycles().check(ALL);
  }

  @Test
  void theCoreUsesNoWebTypes() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..web..", "..http..", "..servlet..", "..cloud..", "reactor.netty..")
        .check(classesOf("core"));
  }

  @Test
  void onlyTheQueueChangesAWaitersState() {
    assertThat(ALL.get(ROOT + "internal.queue.Waiter").getField("state").getAccessesToSelf())
        .filteredOn(access -> access.getAccessType() == JavaFieldAccess.AccessType.SET)
        .filteredOn(access -> !access.getOrigin().isConstructor())
        .extracting(access -> access.getOriginOwner().getSimpleName())
        .containsOnly("WaitQueue");
  }
}
