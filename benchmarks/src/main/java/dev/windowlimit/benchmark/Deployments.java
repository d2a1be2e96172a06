package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Set-ups that need gateways of their own. Each is compared with a plain route on the same JVMs,
 * which have had the same warm-up.
 */
final class Deployments {
  private static final String PLAIN = "plain";

  private enum Way {
    PLAIN,
    HTTP,
    LIMITER
  }

  /** Load on these gateways, spread over these channels. */
  private record Setup(String name, List<Gateway> gateways, List<String> channels) {
    Traffic traffic(Way way) {
      String[] names = channels.toArray(String[]::new);
      return Traffic.all(
          gateways.stream()
              .map(gateway ->
                  switch (way) {
                    case PLAIN -> gateway.requests(64 / gateways.size(), Request.to(PLAIN));
                    case HTTP ->
                        gateway.requests(
                            64 / gateways.size(),
                            channels.stream().map(Request::to).toArray(Request[]::new));
                    case LIMITER -> gateway.decisions(256 / gateways.size(), Work.Sends.to(names));
                  })
              .toList());
    }
  }

  private record Case(Setup setup, Way way) {}

  private Deployments() {}

  static void gateways(Rig rig, Report report) {
    Settings settings = new Settings().route(PLAIN);
    List<String> channel = addChannels(settings, 1);
    List<Gateway> gateways = new ArrayList<>();
    List<Setup> setups = new ArrayList<>();
    try {
      for (int count = 1; count <= 4; count++) {
        gateways.add(rig.start(settings, rig.redis().setting(), Gateway.Build.CURRENT));
        setups.add(new Setup("Gateways: " + count, List.copyOf(gateways), channel));
      }
      compare(rig, rig.redis(), gateways, setups, report);
    } finally {
      gateways.forEach(Gateway::close);
    }
  }

  static void channels(Rig rig, Report report) {
    Settings settings = new Settings().route(PLAIN);
    List<String> channels = addChannels(settings, 500);
    try (Gateway gateway = rig.start(settings, rig.redis().setting(), Gateway.Build.CURRENT)) {
      List<Gateway> one = List.of(gateway);
      // Not interleaved: channels that were in use go on calling Redis during later turns.
      for (int count : List.of(1, channels.size())) {
        Setup setup = new Setup("Channels in use: " + count, one, channels.subList(0, count));
        compare(rig, rig.redis(), one, List.of(setup), report);
      }
    }
  }

  static void metrics(Rig rig, Report report) {
    Settings settings = new Settings().route(PLAIN);
    List<String> channel = addChannels(settings, 1);
    try (Gateway gateway = rig.start(settings, rig.redis().setting(), Gateway.Build.WITH_METRICS)) {
      List<Gateway> one = List.of(gateway);
      compare(
          rig,
          rig.redis(),
          one,
          List.of(new Setup("Actuator and Prometheus", one, channel)),
          report);
      Rounds.require(
          gateway.get("actuator/prometheus").contains("window_limit_messages"),
          "the scrape",
          "no meters");
    }
  }

  static void cluster(Rig rig, Report report) {
    Settings settings = new Settings().route(PLAIN);
    List<String> channels = addChannels(settings, 30);
    try (Redis cluster = Redis.cluster(3);
        Gateway gateway = rig.start(settings, cluster.setting(), Gateway.Build.CURRENT)) {
      List<Gateway> one = List.of(gateway);
      List<Setup> setups =
          List.of(
              new Setup("Cluster, 1 channel", one, channels.subList(0, 1)),
              new Setup("Cluster, 30 channels", one, channels));
      compare(rig, cluster, one, setups, report);
    }
  }

  private static List<String> addChannels(Settings settings, int count) {
    List<String> names = IntStream.range(0, count).mapToObj(i -> "channel-" + i).toList();
    names.forEach(name -> settings.limited(name, "rate: " + Settings.AMPLE));
    return names;
  }

  private static void compare(
      Rig rig, Redis redis, List<Gateway> gateways, List<Setup> setups, Report report) {
    List<Case> cases =
        setups.stream()
            .flatMap(setup -> Stream.of(Way.values()).map(way -> new Case(setup, way)))
            .toList();
    Results<Case, Rounds.Turn> results =
        new Rounds(rig.options().brief(), redis, gateways)
            .admitting(cases, each -> each.setup().traffic(each.way()), report);
    report.table(
        "Set-up | Requests a second | ÷ a plain route | Redis CPU, µs a request | Decisions a second | Redis CPU, µs a decision");
    for (Setup setup : setups) {
      Case http = new Case(setup, Way.HTTP);
      Case limiter = new Case(setup, Way.LIMITER);
      Figure rate = results.of(http, Rounds.Turn::perSecond);
      report.row(
          setup.name(),
          rate.median(),
          rate.over(results.of(new Case(setup, Way.PLAIN), Rounds.Turn::perSecond)),
          results.of(http, Rounds.Turn::redisMicros).median(),
          results.of(limiter, Rounds.Turn::perSecond),
          results.of(limiter, Rounds.Turn::redisMicros).median());
    }
  }
}
