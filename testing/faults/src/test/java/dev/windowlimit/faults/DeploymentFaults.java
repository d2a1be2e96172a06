package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/** The kinds of Redis that people run, and their failovers. */
final class DeploymentFaults {
  static final List<Fault> ALL =
      List.of(
          version("redis-6.2", "Redis 6.2", "6.2"),
          version("redis-7", "Redis 7", "7"),
          version("redis-8", "Redis 8", "8"),
          version("valkey", "Valkey", "valkey"),
          Fault.full(
                  "password",
                  "Redis with a password, restarted",
                  trial -> RedisFaults.restart(trial, RedisServer::restart))
              .on(Setup.PASSWORD),
          Fault.full(
                  "acl-tls",
                  "TLS and a user with the least rights; connections cut, scripts flushed",
                  DeploymentFaults::leastRights)
              .on(Setup.ACL_OVER_TLS),
          Fault.full("sentinel-crash", "Sentinel: the primary is killed", DeploymentFaults::crash)
              .on(Setup.SENTINEL),
          Fault.full(
                  "sentinel-switch",
                  "Sentinel: a planned failover, with the old primary still taking writes",
                  DeploymentFaults::plannedFailover)
              .on(Setup.SENTINEL),
          Fault.full(
                  "cluster-crash",
                  "Cluster, a channel on each of three shards: one primary is killed",
                  DeploymentFaults::clusterCrash)
              .on(Setup.CLUSTER),
          Fault.full(
                  "cluster-reshard",
                  "Cluster: a channel's slot moves to another shard key by key, and back",
                  DeploymentFaults::reshard)
              .on(Setup.CLUSTER));

  private static final List<Route> ONE_ON_EACH_SHARD =
      List.of(Route.QUEUE, Route.REFUSE, Route.THIRD);

  private DeploymentFaults() {}

  private static Fault version(String name, String title, String version) {
    return Fault.full(
        name,
        title + ", restarted",
        trial -> {
          trial.rig().redis().restart(Tools.redis(version), Map.of());
          RedisFaults.awaitGateways(trial);
          RedisFaults.restart(trial, redis -> redis.restart(Tools.redis(version), Map.of()));
        });
  }

  private static void leastRights(Trial trial) {
    // Every kind of limit, so that every command of the script is used.
    trial.start(trial.load(Route.PHONES).burst(8).body(number -> Bodies.recipients(0, 3)));
    RedisFaults.restart(
        trial,
        redis -> {
          redis.call("SCRIPT", "FLUSH");
          assertThat(redis.call("CLIENT", "KILL", "USER", "window-limit")).isNotEqualTo(0L);
        });
    assertThat((List<?>) trial.rig().redis().call("ACL", "LOG"))
        .as("What was denied")
        .allMatch(entry -> ((List<?>) entry).contains("client|setinfo"));
  }

  private static void crash(Trial trial) {
    trial.allow(503);
    Sentinel sentinel = (Sentinel) trial.rig().topology();
    sentinel.awaitReplica();
    RedisServer old = sentinel.primary();
    trial.overloadBoth();
    old.kill();
    sentinel.awaitSuccessorOf(old);
    trial.recover(Route.REFUSE);
    trial.stop();
    sentinel.rejoin(old);
  }

  private static void plannedFailover(Trial trial) {
    trial.allow(503);
    Sentinel sentinel = (Sentinel) trial.rig().topology();
    sentinel.awaitReplica();
    RedisServer old = sentinel.primary();
    trial.overloadBoth();
    sentinel.askForFailover();
    sentinel.awaitSuccessorOf(old);
    Waiting.until(() -> isReplica(old), Trial.PATIENCE, () -> "the old primary to step down");
    trial.recover(Route.REFUSE);
  }

  private static boolean isReplica(RedisServer server) {
    try {
      return server.info("role").equals("slave");
    } catch (UncheckedIOException cutOffBySentinel) {
      return false;
    }
  }

  private static Cluster overloadCluster(Trial trial) {
    trial.allow(503);
    Cluster cluster = (Cluster) trial.rig().topology();
    cluster.awaitHealthy();
    trial.overload(Route.THIRD);
    trial.overloadBoth();
    assertThat(ONE_ON_EACH_SHARD.stream().map(cluster::primaryOf))
        .doesNotHaveDuplicates()
        .allMatch(primary -> (Long) primary.call("DBSIZE") > 0);
    return cluster;
  }

  private static void clusterCrash(Trial trial) {
    Cluster cluster = overloadCluster(trial);
    RedisServer old = cluster.primaryOf(Route.REFUSE);
    old.kill();
    cluster.awaitSuccessorOf(old, Route.REFUSE);
    trial.recover(Route.REFUSE);
    trial.stop();
    old.restart();
  }

  private static void reshard(Trial trial) {
    Cluster cluster = overloadCluster(trial);
    RedisServer home = cluster.primaryOf(Route.REFUSE);
    for (RedisServer shard : List.of(cluster.primaryOf(Route.THIRD), home)) {
      cluster.move(Route.REFUSE, shard);
      trial.recover(Route.REFUSE);
    }
  }
}
