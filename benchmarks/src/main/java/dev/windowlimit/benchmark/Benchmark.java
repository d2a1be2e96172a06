package dev.windowlimit.benchmark;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The program behind {@code scripts/benchmark}. */
public final class Benchmark {
  private static final Map<String, Section> HEADLINE = new LinkedHashMap<>();
  private static final Map<String, Section> WIDE = new LinkedHashMap<>();

  static {
    HEADLINE.put("admitting", new Admitting());
    HEADLINE.put("refusing", new Refusing());
    HEADLINE.put("decisions", new HotChannel());
    HEADLINE.put("latency", new Latency());
    HEADLINE.put("exactness", new Exactness());
    HEADLINE.put("counting", new BodyCounting());
    HEADLINE.put("storage", new Storage());
    HEADLINE.put("phones", PhoneCaps::run);
    HEADLINE.put("waiters", new Waiters());
    // Last, because its keys go on expiring in Redis for minutes.
    HEADLINE.put("keys", new ManyKeys());
    WIDE.put("features", new Features());
    WIDE.put("sizes", new Sizes());
    WIDE.put("sharing", new Sharing());
    WIDE.put("channels", Deployments::channels);
    WIDE.put("gateways", Deployments::gateways);
    WIDE.put("metrics", Deployments::metrics);
    WIDE.put("cluster", Deployments::cluster);
  }

  private Benchmark() {}

  public static void main(String[] arguments) {
    int status;
    try {
      Options options = Options.parse(arguments);
      status = run(options, choose(options.sections())) ? 0 : 1;
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage());
      status = 2;
    } catch (IOException | RuntimeException | AssertionError e) {
      e.printStackTrace(System.err);
      status = 1;
    }
    System.exit(status);
  }

  private static Map<String, Section> choose(List<String> names) {
    Map<String, Section> all = new LinkedHashMap<>(HEADLINE);
    all.putAll(WIDE);
    Map<String, Section> chosen = new LinkedHashMap<>();
    for (String name : names) {
      if (name.equals("headline") || name.equals("wide")) {
        chosen.putAll(name.equals("wide") ? WIDE : HEADLINE);
      } else if (all.containsKey(name)) {
        chosen.put(name, all.get(name));
      } else {
        throw new IllegalArgumentException(
            """
            There is no section or option called %s.
            Usage: scripts/benchmark [SECTION...] [--rounds N] [--turn MILLISECONDS]
                     [--warm-up SECONDS] [--phones N] [--jvm FLAG]...
                     [--no-peers] [--no-build] [--write]
            Sections: headline %s, wide %s\
            """
                .formatted(name, HEADLINE.keySet(), WIDE.keySet()));
      }
    }
    return chosen;
  }

  /** A section that fails writes nothing, and the others go on. */
  private static boolean run(Options options, Map<String, Section> sections) throws IOException {
    Page page = new Page(Path.of(options.write() ? "docs" : "benchmarks/target/report"));
    Settings settings = new Settings();
    sections.values().forEach(section -> section.configure(settings, options));
    List<String> failed = new ArrayList<>();
    try (Rig rig = new Rig(options, settings)) {
      for (Map.Entry<String, Section> section : sections.entrySet()) {
        String name = section.getKey();
        long start = System.nanoTime();
        System.out.println("## " + name + "\n");
        try {
          Report report = new Report();
          section.getValue().run(rig, report);
          System.out.println(report);
          if (report.failed()) {
            failed.add(name);
          } else {
            page.write(name, report, Machine.describe(rig.redis().version()));
          }
        } catch (RuntimeException | AssertionError e) {
          e.printStackTrace(System.err);
          failed.add(name);
        }
        rig.printLogs();
        System.out.printf("(%s took %.0f s)%n%n", name, (System.nanoTime() - start) / 1e9);
      }
    }
    System.out.println(failed.isEmpty() ? "Written to " + page : "Failed: " + failed);
    return failed.isEmpty();
  }
}
