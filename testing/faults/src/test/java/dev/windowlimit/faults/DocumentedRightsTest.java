package dev.windowlimit.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;

class DocumentedRightsTest {

  @Test
  void theDocumentedUserMayRunEveryCommandOfTheScript() throws IOException {
    StringBuilder script = new StringBuilder();
    for (Resource part :
        new PathMatchingResourcePatternResolver()
            .getResources("classpath*:dev/windowlimit/**/*.lua")) {
      script.append(part.getContentAsString(UTF_8));
    }
    List<String> needed =
        Pattern.compile("redis\\.p?call\\('(\\w+)'")
            .matcher(script)
            .results()
            .map(call -> "+" + call.group(1).toLowerCase(Locale.ROOT))
            .toList();

    assertThat(needed).isNotEmpty();
    assertThat(Standalone.rights(Path.of("../..", Table.PAGE)).split("\\s+")).containsAll(needed);
  }
}
