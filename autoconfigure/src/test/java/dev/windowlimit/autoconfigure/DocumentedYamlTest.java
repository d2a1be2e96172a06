package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import reactor.core.publisher.Mono;

/** Starts a gateway from each YAML block of the README and the manual. */
class DocumentedYamlTest {

  private static final Path ROOT = Path.of("..");
  private static final Pattern BLOCK =
      Pattern.compile("^ *```ya?ml *\\R(.*?)^ *```", Pattern.DOTALL | Pattern.MULTILINE);
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{([A-Z_]+)}");
  private static final Pattern BEAN = Pattern.compile("\\bbean:(\\w+)");
  private static final Pattern FILTER = Pattern.compile("(?m)^[^#\\n]*\\bWindowLimit\\b");

  /** The YAML blocks of one page, given from the project's root. */
  static List<String> blocks(String page) throws IOException {
    return found(BLOCK, Files.readString(ROOT.resolve(page)));
  }

  static List<Named<String>> everyBlock() throws IOException {
    List<Named<String>> all = new ArrayList<>();
    try (Stream<Path> top = Files.list(ROOT);
        Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      for (Path file : Stream.concat(top, docs).sorted().toList()) {
        String page = ROOT.relativize(file).toString();
        List<String> blocks = page.endsWith(".md") ? blocks(page) : List.of();
        for (int i = 0; i < blocks.size(); i++) {
          all.add(Named.of(page + ", block " + (i + 1), blocks.get(i)));
        }
      }
    }
    return all;
  }

  @ParameterizedTest
  @MethodSource("everyBlock")
  void startsAndBuildsItsRoutes(String yaml) {
    ReactiveWebApplicationContextRunner runner = Contexts.gateway(yaml);
    for (String variable : found(VARIABLE, yaml)) {
      runner = runner.withPropertyValues(variable + "=set-by-the-reader");
    }
    for (String bean : found(BEAN, yaml)) {
      runner = runner.withBean(bean, KeyResolver.class, () -> exchange -> Mono.just("key"));
    }
    runner.run(context -> {
      assertThat(context).hasNotFailed();
      List<Route> routes = context.getBean(RouteLocator.class).getRoutes().collectList().block();
      // Routes under a wrong prefix are not an error to the gateway: they are just not there.
      assertThat(routes.stream().filter(DocumentedYamlTest::isLimited))
          .hasSizeGreaterThanOrEqualTo((int) FILTER.matcher(yaml).results().count());
    });
  }

  private static boolean isLimited(Route route) {
    return route.getFilters().toString().contains("WindowLimit");
  }

  private static List<String> found(Pattern pattern, String text) {
    return pattern
        .matcher(text)
        .results()
        .map((MatchResult match) -> match.group(1))
        .distinct()
        .toList();
  }
}
