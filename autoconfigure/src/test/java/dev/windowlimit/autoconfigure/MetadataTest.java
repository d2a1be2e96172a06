package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.windowlimit.internal.properties.WindowLimitProperties;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MetadataTest {

  @Test
  void editorsGetEverySettingWithTheDefaultThatTheManualGives() throws IOException {
    String manual = Files.readString(Path.of("../docs/configuration.md"));
    List<Map<String, String>> properties =
        JsonPath.read(
            Files.readString(Path.of("target/classes/META-INF/spring-configuration-metadata.json")),
            "properties[?(@.name =~ /window-limit[.].*/)]");

    assertThat(properties)
        .hasSameSizeAs(WindowLimitProperties.class.getRecordComponents())
        .allSatisfy(property -> assertThat(property.get("description")).isNotBlank())
        .filteredOn(property -> property.containsKey("defaultValue"))
        .hasSize(6)
        .allSatisfy(property ->
            assertThat(manual)
                .contains(
                    "| `%s` | `%s` |"
                        .formatted(
                            property.get("name").replace("window-limit.", ""),
                            property.get("defaultValue"))));
  }
}
