package dev.windowlimit.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.windowlimit.internal.cost.CostCalculator;
import dev.windowlimit.internal.cost.Digests;
import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.engine.LimiterListener.Outcome;
import dev.windowlimit.internal.engine.Run.Visit;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.redis.Call;
import dev.windowlimit.internal.redis.Session;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * A gateway refuses some requests by its forecast, with no call. Each of those is put to the script
 * at the same moment, as by a gateway that has just started, and the script must deny it too.
 */
class ForecastTest {

  /** The docs allow 100 ms to see room that came back. The rest is for the calls that tell. */
  private static final double STALE = 100 + 15;

  private static final Call.Report NOTHING =
      new Call.Report(
          Amount.ZERO,
          Amount.ZERO,
          Amount.ZERO,
          List.of(),
          List.of(),
          new Call.Replies(0, 0, Timing.NEVER),
          0,
          0);

  private enum Ground {
    /** Refused on the caller's thread. */
    SHARED_WINDOWS_ALONE,
    /** Refused on the limiter thread. */
    PER_WINDOW,
    PACE,
    CALENDAR,
    PAUSE
  }

  private final Map<Ground, Integer> checked = new EnumMap<>(Ground.class);

  @Test
  void theForecastNeverRefusesWhatTheScriptWouldGrant() {
    Scenarios.seeds(24).forEach(seed -> assertDoesNotThrow(() -> play(seed), "-Dseed=" + seed));

    assumeFalse(Scenarios.runsOneSeed());
    for (Ground ground : Ground.values()) {
      assertThat(checked.getOrDefault(ground, 0)).as("refusals for %s", ground).isGreaterThan(20);
    }
  }

  private void play(long seed) {
    Run run = new Run(Scenarios.operated(seed));
    Keys keys = new Keys(run.world.prefix, run.gateways.get(0).limiter().channel(), false);
    Session witness = new Session(keys);
    run.play(visit -> {
      if (visit.decidedOnTheSpot
          && visit.outcomes.contains(Outcome.REFUSED)
          && run.world.now() > run.freedAt + STALE
          && !mayBeBehindAWaiter(run, visit.request)) {
        check(run.world, keys, witness, visit);
      }
    });
  }

  /** The script does not know all who wait, so it may grant what it is a gateway's to refuse. */
  private static boolean mayBeBehindAWaiter(Run run, Request request) {
    return run.visits.stream()
        .filter(other -> other.request.sender.priority().compareTo(request.sender.priority()) <= 0)
        .anyMatch(other ->
            other.request.isWaiting()
                ? other.gateway.limiter().queued() > 0 && !other.hungUp
                : other.request.waited() > 2 * other.gateway.oneWay + 0.01
                    && other.request.decidedAt > request.arrival - STALE - 10);
  }

  private void check(World world, Keys keys, Session witness, Visit visit) {
    Request request = visit.request;
    Priority priority = request.sender.priority();
    Channel channel = visit.gateway.limiter().channel();
    RequestCost cost =
        new CostCalculator(channel, new Digests(World.SECRET), 10_000)
            .costOf(request.sender, request.demand);
    Call.Ask ask =
        new Call.Ask(priority, 0, cost.messages(), cost.windows(), true, false, false, false, 0, 0);
    Call call = new Call(0, NOTHING, List.of(ask), null, Amount.ZERO, Call.Command.NONE);
    var exchange = witness.begin(cost.rules(), call, world.wallTime());
    byte[] reply = exchange.send(world.redis(), 0).toCompletableFuture().join();

    assertThat(exchange.read(reply, 0).verdicts().get(0).granted())
        .as("granted at %s ms, in spite of %s", world.now(), request.refusal)
        .isFalse();
    count(Ground.SHARED_WINDOWS_ALONE, cost.windows().isEmpty());
    count(Ground.PAUSE, request.refusal.reason() == Refusal.Reason.REDUCED_CAPACITY);
    for (Limit limit : channel.limits()) {
      boolean full = request.refusal.limits().contains(limit.name());
      count(Ground.PER_WINDOW, full && !limit.isShared());
      count(Ground.PACE, full && limit.pace());
      count(Ground.CALENDAR, full && limit.zone() != null);
    }
  }

  private void count(Ground ground, boolean applies) {
    checked.merge(ground, applies ? 1 : 0, Integer::sum);
  }
}
