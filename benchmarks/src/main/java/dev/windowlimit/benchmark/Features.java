package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Work;
import dev.windowlimit.policy.Priority;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Each feature with single messages, beside a plain route and beside one simple limit. */
final class Features implements Section {
  private static final String RATE = "rate: " + Settings.AMPLE;
  private static final String SYSTEM = "X-System: billing";
  private static final Duration WAIT = Duration.ofSeconds(10);

  private final List<Feature> features = new ArrayList<>();

  private record Feature(String name, List<Request> requests, @Nullable Work work) {}

  private record Case(Feature feature, boolean http) {
    @Override
    public String toString() {
      return feature.name() + (http ? " through HTTP" : " through WindowLimiter");
    }
  }

  @Override
  public void configure(Settings settings, Options options) {
    settings.route("plain");
    add("No limiter", null, Request.to("plain"));
    settings.limited("simple", RATE);
    add("One limit", Work.Sends.to("simple"), Request.to("simple"));
    settings.limited("count", RATE, "count: 'json:count'");
    add(
        "`count` of 10,000",
        Work.Sends.to("count").messages(10_000),
        Request.of("count", "{\"count\":10000}", Request.JSON));
    perSelectors(settings);

    settings.channel(
        "four",
        """
        limits: {second: {%1$s, reserve: 20}, daily: {rate: 1000000000000/1d, zone: Asia/Shanghai}, \
        phone: {%1$s, per: recipient, phone-region: CN}, system: {%1$s, per: '%2$s'}}\
        """
            .formatted(RATE, Work.PER));
    settings.route("four", Settings.windowLimit("channel: four, recipients: 'json:to'"));
    add(
        "Four limits: second, day, recipient, caller",
        Work.Sends.to("four").recipients(0, 1).keys(2),
        Request.of("four", Request.ONE_MESSAGE, Request.JSON, SYSTEM));

    settings.channel(
        "back-off",
        "limits: {only: {"
            + RATE
            + "}}, back-off: [{status: 429, pause: 1s}, {field: 'json:errcode', values: [45011], pause: 1s}]");
    settings.route("back-off", Settings.windowLimit("channel: back-off"));
    add("Back-off rules on status and body", null, Request.to("back-off"));
    settings.limited("dry-run", RATE, "dry-run: true");
    add("Dry run", null, Request.to("dry-run"));

    waiting(settings, "Three priorities", "priorities", RATE + ", reserve: 20", Priority.values());
    waiting(
        settings,
        "Pacing at 100,000,000/1s",
        "paced",
        "rate: 100000000/1s, pace: true",
        Priority.NORMAL);
    waiting(settings, "Queueing at 250/50ms", "queue", "rate: 250/50ms", Priority.NORMAL);
    waiting(
        settings,
        "Queueing at 250/50ms, three priorities",
        "queue-priorities",
        "rate: 250/50ms",
        Priority.values());
    waiting(
        settings,
        "Queueing at 5000/1s, paced",
        "queue-paced",
        "rate: 5000/1s, pace: true",
        Priority.NORMAL);
  }

  @Override
  public void run(Rig rig, Report report) {
    Gateway gateway = rig.gateway();
    List<Case> cases = new ArrayList<>();
    features.forEach(feature -> cases.add(new Case(feature, true)));
    features.stream()
        .filter(feature -> feature.work() != null)
        .forEach(feature -> cases.add(new Case(feature, false)));
    Results<Case, Rounds.Turn> results =
        Rounds.on(rig, rig.options().brief())
            .admitting(
                cases,
                each ->
                    each.http()
                        ? gateway.requests(64, each.feature().requests().toArray(Request[]::new))
                        : gateway.decisions(256, Objects.requireNonNull(each.feature().work())),
                report);
    for (boolean http : List.of(true, false)) {
      Figure baseline =
          results.of(new Case(features.get(http ? 0 : 1), http), Rounds.Turn::perSecond);
      report.table(
          (http
                  ? "Through HTTP | Requests a second | ÷ no limiter"
                  : "Through `WindowLimiter` | Decisions a second | ÷ one limit")
              + " | Gateway CPU, µs each | Redis CPU, µs each");
      for (Case each : cases) {
        if (each.http() == http) {
          Figure rate = results.of(each, Rounds.Turn::perSecond);
          report.row(
              each.feature().name(),
              rate.median(),
              rate.over(baseline),
              results.of(each, Rounds.Turn::gatewayMicros).median(),
              results.of(each, Rounds.Turn::redisMicros).median());
        }
      }
    }
  }

  private void perSelectors(Settings settings) {
    per(
        settings,
        Work.PER,
        Work.Sends.to("per-header").keys(2),
        Request.of("per-header", Request.ONE_MESSAGE, Request.JSON, SYSTEM));
    per(settings, "query:system", null, Request.to("per-query?system=billing"));
    per(settings, "form:system", null, Request.of("per-form", "system=billing", Sizes.FORM));
    per(settings, "json:text", null, Request.to("per-json"));
    per(settings, "ip", null, Request.to("per-ip"));
    per(settings, "bean:oneKey", null, Request.to("per-bean"));
    per(settings, "principal", null, Request.to("per-principal"));
    settings.route("per-principal", "SignIn", Settings.windowLimit("channel: per-principal"));
    per(settings, "path:system", null, Request.to("per-path/billing"));
    settings.routeWithPath("per-path", "/{system}", Settings.windowLimit("channel: per-path"));
  }

  private void per(Settings settings, String selector, @Nullable Work work, Request request) {
    settings.limited("per-" + selector.split(":", -1)[0], RATE + ", per: '" + selector + "'");
    add("`per: " + selector + "`", work, request);
  }

  private void waiting(
      Settings settings, String name, String channel, String limit, Priority... priorities) {
    settings.channel(channel, "limits: {only: {" + limit + "}}");
    List<Request> requests = new ArrayList<>();
    for (Priority priority : priorities) {
      String level = priority.name().toLowerCase(Locale.ROOT);
      settings.route(
          channel + "-" + level,
          Settings.windowLimit(
              "channel: %s, priority: %s, max-wait: %ds"
                  .formatted(channel, level, WAIT.toSeconds())));
      requests.add(Request.to(channel + "-" + level));
    }
    features.add(new Feature(name, requests, Work.Sends.to(channel).waiting(WAIT, priorities)));
  }

  private void add(String name, @Nullable Work work, Request... requests) {
    features.add(new Feature(name, List.of(requests), work));
  }
}
