package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.List;

/** Redis forgets what long windows hold. */
final class LossFaults {
  static final String LOST = "Redis has lost";

  static final List<Fault> ALL =
      List.of(
          Fault.quick(
              "eviction",
              "A cache fills 16 MB three times under `volatile-lru`; 200 capped phones, a daily"
                  + " quota and a pause hold",
              LossFaults::eviction),
          Fault.quick(
              "empty-restart",
              "Redis is back empty; a used-up daily quota and a pause hold, and the loss of phone"
                  + " histories is logged and counted",
              LossFaults::emptyRestart),
          Fault.full(
              "flushall",
              "`FLUSHALL` under idle gateways; a new gateway finds the quota and the pause",
              LossFaults::flushAll),
          Fault.full(
              "reset-then-loss",
              "`FLUSHALL` just after a reset and a resume; neither is undone",
              LossFaults::resetThenLoss),
          Fault.full(
                  "lagging-replica",
                  "Sentinel promotes a replica that has 30 of a quota's 80 sends, and not the"
                      + " pause; 20 more pass",
                  LossFaults::laggingReplica)
              .on(Setup.SENTINEL),
          Fault.full(
                  "moved-quotas",
                  "Cluster: a quota, a pause and 200 capped phones move to other shards; all hold,"
                      + " and no loss is logged",
                  LossFaults::moved)
              .on(Setup.CLUSTER));

  private static final String FILL_CACHE =
      "for i = 1, 250 do redis.call('SET', ARGV[1] .. i, string.rep('x', 1000), 'EX', 60) end";

  /** Longer than a channel stays closed while the gateways write back. */
  private static final double SETTLING_SECONDS = 4;

  private LossFaults() {}

  private static void eviction(Trial trial) {
    Rig rig = trial.rig();
    RedisServer redis = rig.redis();
    Quotas quotas = new Quotas(trial, rig.first());
    quotas.spend(90, rig.first());
    quotas.pause(rig.first());
    quotas.capPhones(rig.first());
    // Redis tells the age of keys in whole seconds.
    trial.hold(2);

    redis.call("CONFIG", "RESETSTAT");
    redis.call("CONFIG", "SET", "maxmemory-policy", "volatile-lru");
    redis.call("CONFIG", "SET", "maxmemory", "16mb");
    for (int i = 0; i < 200; i++) {
      redis.call("EVAL", FILL_CACHE, "0", "cache:" + i + ":");
    }
    long evicted = Long.parseLong(redis.info("evicted_keys"));
    assertThat(evicted).isGreaterThan(30_000);
    trial.note("%s keys evicted", evicted);

    quotas.assertPhonesCapped();
    quotas.assertLeft(10);
    quotas.assertPaused();
    assertNoLossLogged(rig);
    redis.call("CONFIG", "SET", "maxmemory", "0");
    redis.call("CONFIG", "SET", "maxmemory-policy", "noeviction");
  }

  private static void emptyRestart(Trial trial) {
    trial.allow(503);
    Rig rig = trial.rig();
    Quotas quotas = new Quotas(trial, rig.first());
    quotas.spend(60, rig.first());
    quotas.spend(40, rig.second());
    quotas.pause(rig.second());
    quotas.capPhones(rig.first());
    Losses before = Losses.of(rig);

    // Only the gateway that knows least is asked, from the moment that Redis has gone.
    rig.redis().kill();
    keepAsking(trial, rig.first());
    rig.redis().restart();
    awaitLossLogged(trial);
    trial.hold(SETTLING_SECONDS);
    trial.stop();

    assertThat(trial.arrivals(Route.QUOTA).messages()).isEqualTo(Quotas.DAILY);
    assertThat(trial.arrivals(Route.PAUSED).messages()).isZero();
    quotas.assertAll(429, trial.load(Route.QUOTA).burst(4));
    quotas.assertPaused();
    Losses after = Losses.of(rig);
    assertThat(after.restorable()).isGreaterThan(before.restorable());
    assertThat(after.forGood()).isGreaterThan(before.forGood());
  }

  private static void flushAll(Trial trial) {
    Rig rig = trial.rig();
    Quotas quotas = new Quotas(trial, rig.first());
    quotas.spend(60, rig.first());
    quotas.spend(30, rig.second());
    quotas.pause(rig.second());
    trial.hold(2);

    rig.redis().call("FLUSHALL");
    awaitLossLogged(trial);
    trial.hold(SETTLING_SECONDS);

    Gateway newcomer = rig.newGateway().warmUp();
    quotas.assertLeft(10, newcomer);
    quotas.assertPaused(newcomer);
    newcomer.process().close();
  }

  /** The second gateway still remembers the sends and the pause, which the first has ended. */
  private static void resetThenLoss(Trial trial) {
    Rig rig = trial.rig();
    Quotas quotas = new Quotas(trial, rig.first());
    quotas.spend(Quotas.DAILY, rig.second());
    quotas.pause(rig.second());
    quotas.assertLeft(0, rig.second());

    rig.first().tell(Route.QUOTA, "reset");
    rig.first().tell(Route.PAUSED, "resume");
    quotas.spend(30, rig.first());
    rig.redis().call("FLUSHALL");
    awaitLossLogged(trial);
    trial.hold(SETTLING_SECONDS);

    quotas.assertLeft(70);
    quotas.assertNotPaused();
  }

  private static void laggingReplica(Trial trial) {
    trial.allow(503);
    Rig rig = trial.rig();
    Sentinel sentinel = (Sentinel) rig.topology();
    sentinel.awaitReplica();
    RedisServer old = sentinel.primary();
    RedisServer replica = sentinel.replica();
    Quotas quotas = new Quotas(trial, rig.first());
    quotas.spend(30, rig.first());
    trial.hold(0.5);

    // Frozen alone, it would catch up from its socket.
    replica.pause();
    assertThat(old.call("CLIENT", "KILL", "TYPE", "replica")).isEqualTo(1L);
    quotas.spend(20, rig.first());
    quotas.spend(30, rig.second());
    quotas.pause(rig.second());
    old.kill();
    replica.resume();
    keepAsking(trial, rig.first());
    sentinel.awaitSuccessorOf(old);
    awaitLossLogged(trial);
    trial.hold(SETTLING_SECONDS);
    trial.stop();

    assertThat(trial.arrivals(Route.QUOTA).messages()).isEqualTo(Quotas.DAILY);
    assertThat(trial.arrivals(Route.PAUSED).messages()).isZero();
    sentinel.rejoin(old);
  }

  /** The server is another, as after a failover, but nothing is missing. */
  private static void moved(Trial trial) {
    Rig rig = trial.rig();
    Cluster cluster = (Cluster) rig.topology();
    Quotas quotas = new Quotas(trial, rig.first());
    quotas.spend(90, rig.first());
    quotas.pause(rig.first());
    quotas.capPhones(rig.first());

    for (Route route : List.of(Route.CAPPED, Route.QUOTA, Route.PAUSED)) {
      cluster.move(route, cluster.otherPrimary(route));
    }
    trial.hold(SETTLING_SECONDS);

    quotas.assertPhonesCapped();
    quotas.assertLeft(10);
    quotas.assertPaused();
    assertNoLossLogged(rig);
  }

  private static void keepAsking(Trial trial, Gateway gateway) {
    for (Route route : List.of(Route.QUOTA, Route.PAUSED)) {
      trial.start(trial.load(route, gateway).rate(100, Trial.PATIENCE));
    }
  }

  private static void awaitLossLogged(Trial trial) {
    Rig rig = trial.rig();
    long start = System.nanoTime();
    Waiting.until(
        () -> rig.first().log().contains(LOST) || rig.second().log().contains(LOST),
        Trial.PATIENCE,
        () -> "the loss to be logged" + Judge.excerpts(rig));
    trial.note("logged within %s ms", Duration.ofNanos(System.nanoTime() - start).toMillis() + 1);
  }

  static void assertNoLossLogged(Rig rig) {
    rig.gateways().forEach(gateway -> assertThat(gateway.log()).doesNotContain(LOST));
  }

  /** The meter, summed over both gateways. */
  private record Losses(double restorable, double forGood) {
    static Losses of(Rig rig) {
      return new Losses(count(rig, true), count(rig, false));
    }

    private static double count(Rig rig, boolean restorable) {
      return Double.parseDouble(rig.first().control("losses/" + restorable))
          + Double.parseDouble(rig.second().control("losses/" + restorable));
    }
  }
}
