package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.engine.Scenario.Arrival;
import dev.windowlimit.internal.engine.Scenario.Command;
import dev.windowlimit.internal.engine.Scenario.LinkChange;
import dev.windowlimit.internal.engine.Scenario.Refresh;
import dev.windowlimit.internal.engine.Scenario.Step;
import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Plays a {@link Scenario} in a {@link World}, and records what happens. It judges nothing. */
final class Run {

  /** Longer than the longest wait, the slowest send, a lease and a sliding window together. */
  private static final int AFTERMATH = 22_000;

  /** One request's way through a gateway. */
  static final class Visit {
    final Gateway gateway;
    final Arrival arrival;
    final List<LimiterListener.Outcome> outcomes = new ArrayList<>();
    Request request;

    /** Redis is always some way off, so a decision that took no time took no call. */
    boolean decidedOnTheSpot;

    boolean hungUp;

    Visit(Gateway gateway, Arrival arrival) {
      this.gateway = gateway;
      this.arrival = arrival;
    }

    /** When the script granted its permit, unless that was prefetched. */
    double grantedAt() {
      return request.decidedAt - gateway.oneWay;
    }
  }

  final Scenario scenario;
  final Channel channel;
  final World world;
  final List<Gateway> gateways = new ArrayList<>();
  final List<Visit> visits = new ArrayList<>();

  /** Those that reached the provider, in the order in which they got their permits. */
  final List<Visit> sends = new ArrayList<>();

  /** The last time at which room may have come back before its time. */
  double freedAt = Double.NEGATIVE_INFINITY;

  private final Map<Sender, Visit> bySender = new IdentityHashMap<>();

  Run(Scenario scenario) {
    this(scenario, UnaryOperator.identity());
  }

  Run(Scenario scenario, UnaryOperator<Channel> settings) {
    this.scenario = scenario;
    channel = settings.apply(World.channel(scenario.limits().toArray(Limit[]::new)));
    world = new World(channel, scenario.start());
    LimiterListener listener =
        new LimiterListener() {
          @Override
          public void decided(
              Channel in, Sender sender, String caller, Outcome outcome, long count, long waited) {
            bySender.get(sender).outcomes.add(outcome);
          }
        };
    for (double oneWay : scenario.oneWays()) {
      Gateway gateway = world.gateway(listener);
      gateway.oneWay = oneWay;
      gateway.provider = this::use;
      gateways.add(gateway);
    }
  }

  /** Plays all steps and lets things settle. The watcher sees each request just after it came. */
  Run play(Consumer<Visit> watcher) {
    for (Step step : scenario.steps()) {
      world.runFor(Math.max(0, step.at() - world.now()));
      Gateway gateway = gateways.get(step.gateway());
      if (step.event() instanceof Arrival arrival) {
        watcher.accept(arrive(gateway, arrival));
      } else if (step.event() instanceof LinkChange change) {
        gateway.link = change.link();
      } else if (step.event() instanceof Refresh refresh) {
        gateway.configure(refresh.limits().toArray(Limit[]::new));
      } else {
        command(gateway.limiter(), (Command) step.event());
      }
    }
    world.runFor(AFTERMATH);
    return this;
  }

  List<Gateway> survivors() {
    return gateways.stream().filter(gateway -> gateway.link != Link.DEAD).toList();
  }

  private Visit arrive(Gateway gateway, Arrival arrival) {
    Visit visit = new Visit(gateway, arrival);
    visits.add(visit);
    bySender.put(arrival.sender(), visit);
    visit.request = gateway.send(arrival.sender(), arrival.demand());
    visit.decidedOnTheSpot = !visit.request.isWaiting();
    if (!Double.isNaN(arrival.patience())) {
      world.after(arrival.patience(), () -> hangUp(visit));
    }
    return visit;
  }

  private void hangUp(Visit visit) {
    if (visit.request.isWaiting()) {
      visit.hungUp = true;
      freedAt = world.now();
      visit.request.caller.dispose();
    }
  }

  /** What a dead gateway had begun to send still arrives, and Redis never hears of it. */
  private void use(Request request) {
    Visit visit = bySender.get(request.sender);
    Fate fate = visit.arrival.fate();
    if (fate != Fate.ABANDONED && !request.permit.begin()) {
      throw new AssertionError("A permit was gone when it came");
    }
    if (fate.reachesProvider()) {
      sends.add(visit);
    }
    world.after(
        visit.arrival.delay(),
        () -> {
          if (fate.reachesProvider()) {
            request.sentAt = world.now();
          } else {
            freedAt = world.now();
          }
          fate.befall(request.permit);
        });
  }

  private void command(ChannelLimiter limiter, Command command) {
    var _ =
        switch (command) {
          case PAUSE -> limiter.pause(Duration.ofSeconds(1));
          case RESUME -> limiter.resume();
          case RESET -> limiter.reset();
        };
    if (command != Command.PAUSE) {
      freedAt = world.now();
    }
  }
}
