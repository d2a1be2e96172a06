package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Contender;
import dev.windowlimit.benchmark.gateway.Rule;
import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What the provider sees when two gateways are offered twice the limit. */
final class Exactness implements Section {
  private static final Duration OFFERING = Duration.ofSeconds(3);

  private record Case(Contender contender, Rule rule) {}

  private record Seen(long worstWindow, double usedPercent, double waitMillis) {}

  @Override
  public void configure(Settings settings, Options options) {
    settings.contest(options.limiters(), Rule.TIGHT).contest(queueing(options), Rule.QUEUED);
  }

  @Override
  public void run(Rig rig, Report report) {
    Options options = rig.options();
    List<Gateway> gateways = List.of(rig.gateway(), rig.proxiedGateway());
    List<Traffic> floods = new ArrayList<>();
    List<Case> cases = new ArrayList<>();
    for (Contender each : options.limiters()) {
      cases.add(new Case(each, Rule.TIGHT));
      gateways.forEach(gateway -> floods.add(Admitting.requests(gateway, each, Rule.TIGHT)));
    }
    queueing(options).forEach(each -> cases.add(new Case(each, Rule.QUEUED)));
    new Rounds(options, rig.redis(), gateways).warmUp(floods);
    int rounds = Math.max(1, options.rounds() / 4);
    Results<Case, Seen> results =
        Rounds.interleave(cases, rounds, each -> offer(rig.provider(), gateways, each, report));

    Map<Contender, Figure> worst = new LinkedHashMap<>();
    report.table("Limiter | The excess | Worst second | Share used, % | p99 wait, ms");
    for (Case each : cases) {
      double window = results.of(each, Seen::worstWindow).max();
      worst.merge(
          each.contender(), new Figure(List.of(window)), (a, b) -> a.max() > b.max() ? a : b);
      report.row(
          each.contender().title(),
          each.rule() == Rule.QUEUED ? "waits" : "is refused",
          (long) window,
          results.of(each, Seen::usedPercent),
          results.of(each, Seen::waitMillis));
    }
    report.chart("exactness", "The worst second at the provider, under a limit of 200", worst);
    report.note("Rounds: " + rounds + ".");
    List<Case> ours = cases.stream().filter(each -> each.contender() == Contender.OURS).toList();
    report.target(
        "Worst second at the provider under 200/1s",
        Target.atMost(Rule.TIGHT.limit),
        ours.stream()
            .mapToDouble(each -> results.of(each, Seen::worstWindow).max())
            .max()
            .orElseThrow());
    report.target(
        "Lowest share of that limit used, %",
        Target.atLeast(97),
        ours.stream()
            .mapToDouble(each -> results.of(each, Seen::usedPercent).min())
            .min()
            .orElseThrow());
  }

  /** The stock limiter cannot make a request wait. */
  private static List<Contender> queueing(Options options) {
    return options.limiters().stream().filter(each -> each != Contender.STOCK).toList();
  }

  private static Seen offer(
      Provider provider, List<Gateway> gateways, Case subject, Report report) {
    Rule rule = subject.rule();
    String route = subject.contender().id(rule);
    // Every limiter starts with an empty window.
    Waiting.sleep(rule.window.plusMillis(50));
    provider.record(true);
    List<Call> calls =
        Load.to(gateways.stream().map(gateway -> gateway.url(route)).toList())
            .rate(2.0 * rule.limit, OFFERING)
            .run();
    provider.record(false);
    Arrivals arrivals = provider.take("/" + route);
    calls.forEach(call ->
        report.check(
            call.status() == 200 || (call.status() == 429 && rule.maxWait.isZero()),
            subject,
            call));
    List<Call> passed = calls.stream().filter(call -> call.status() == 200).toList();
    report.check(
        passed.size() == arrivals.messages(), subject, passed.size() + " passed, " + arrivals);
    // The share goes by the spacing of arrivals, and would not show a limiter that stops.
    report.check(
        passed.size() >= 0.9 * rule.limit * OFFERING.toSeconds(),
        subject,
        passed.size() + " passed");
    return new Seen(
        arrivals.worstWindow(rule.window),
        100 * arrivals.shareUsed(rule.limit, rule.window),
        Figure.of(passed, call -> call.took().toNanos() / 1e6).quantile(0.99));
  }
}
