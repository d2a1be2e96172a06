package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.windowlimit.testing.ChildProcess;
import dev.windowlimit.testing.Provider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;

/** Holds the dashboard and the alert rules against a real scrape, and against promtool. */
class MonitoringFilesTest {

  private static final Path DASHBOARD = Path.of("../docs/monitoring/dashboard.json");
  private static final Path ALERTS = Path.of("../docs/monitoring/alerts.yml");
  private static final Path CASES = Path.of("src/test/resources/alerts-test.yml");

  private static final Set<String> ADDED_BY_PROMETHEUS = Set.of("job", "instance");
  private static final Pattern SELECTOR = Pattern.compile("(window_\\w+)(?:\\{([^}]*)})?");
  private static final Pattern MATCHER = Pattern.compile("(\\w+)=~?\"([^\"]*)\"");
  private static final Pattern NAMED_LABELS =
      Pattern.compile("by \\(([^)]*)\\)|\\{\\{ ?(?:\\$labels\\.)?(\\w+) ?}}|, (\\w+)\\)$");

  @Test
  void everyMetricLabelAndValueIsInTheFirstScrape() throws IOException {
    List<String> queries = new ArrayList<>();
    String dashboard = Files.readString(DASHBOARD);
    for (Map<String, String> target : maps(dashboard, "panels[*].targets[*]")) {
      queries.add(target.get("expr") + " " + target.get("legendFormat"));
    }
    queries.addAll(JsonPath.read(dashboard, "templating.list[?(@.type == 'query')].query"));
    for (Map<String, Object> rule : rules()) {
      queries.add(rule.get("expr") + " " + rule.get("annotations"));
    }

    try (Provider provider = Provider.start();
        TestGateway gateway = Operated.sharedGateway(provider).start()) {
      Operated.await(
          "the routes' meters", () -> gateway.get("/actuator/prometheus").body().contains("trial"));
      List<String> scrape = gateway.get("/actuator/prometheus").body().lines().toList();
      assertThat(queries).isNotEmpty().allSatisfy(query -> assertAnswerable(query, scrape));
    }
  }

  private static void assertAnswerable(String query, List<String> scrape) {
    assertThat(query).containsPattern(SELECTOR);
    for (Matcher selector = SELECTOR.matcher(query); selector.find(); ) {
      String metric = selector.group(1);
      String series =
          String.join("\n", scrape.stream().filter(s -> s.startsWith(metric + "{")).toList());
      assertThat(series).as(metric).isNotEmpty();
      for (Matcher label = MATCHER.matcher(selector.group()); label.find(); ) {
        for (String value : label.group(2).split("\\|")) {
          assertHas(series, label.group(1), value.startsWith("$") ? "" : value + "\"");
        }
      }
      for (Matcher named = NAMED_LABELS.matcher(query); named.find(); ) {
        for (int group = 1; group <= named.groupCount(); group++) {
          if (named.group(group) != null) {
            List.of(named.group(group).split(", ")).forEach(label -> assertHas(series, label, ""));
          }
        }
      }
    }
  }

  private static void assertHas(String series, String label, String value) {
    if (!ADDED_BY_PROMETHEUS.contains(label)) {
      assertThat(series).containsPattern("[{,]" + label + "=\"" + value);
    }
  }

  @Test
  void eachAlertFiresInItsCase() throws IOException {
    ChildProcess.run("promtool", "check", "rules", ALERTS.toString());
    assertThat(ChildProcess.run("promtool", "test", "rules", CASES.toString())).contains("SUCCESS");
    assertThat(JsonPath.<List<Object>>read(yaml(CASES), "$..[?(@.exp_alerts)].alertname"))
        .containsAll(rules().stream().map(rule -> rule.get("alert")).toList());
  }

  @Test
  void theDashboardsQueriesAreValid(@TempDir Path folder) throws IOException {
    List<Map<String, String>> rules = new ArrayList<>();
    for (String query : JsonPath.<List<String>>read(Files.readString(DASHBOARD), "$..expr")) {
      rules.add(
          Map.of(
              "record", "panel" + rules.size(), "expr", query.replace("$__rate_interval", "1m")));
    }
    Path file = folder.resolve("rules.yml");
    Files.writeString(
        file, new Yaml().dump(Map.of("groups", List.of(Map.of("name", "panels", "rules", rules)))));
    assertThat(ChildProcess.run("promtool", "check", "rules", file.toString()))
        .containsPattern("SUCCESS: [1-9]\\d* rules");
  }

  private static List<Map<String, String>> maps(String json, String path) {
    return JsonPath.read(json, path);
  }

  private static List<Map<String, Object>> rules() throws IOException {
    return JsonPath.read(yaml(ALERTS), "groups[*].rules[*]");
  }

  private static Object yaml(Path file) throws IOException {
    return new Yaml().load(Files.readString(file));
  }
}
