package dev.windowlimit.faults;

import static java.util.stream.Collectors.joining;

import dev.windowlimit.testing.ChildProcess;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A Redis Cluster of three primaries, each with a replica. */
final class Cluster implements Topology {
  private final List<RedisServer> nodes = Stream.generate(Cluster::node).limit(6).toList();

  Cluster() {
    List<String> create = new ArrayList<>();
    create.add(Tools.redis("8").resolveSibling("redis-cli").toString());
    create.addAll(List.of("--cluster", "create"));
    nodes.forEach(node -> create.add(address(node)));
    create.addAll(List.of("--cluster-replicas", "1", "--cluster-yes"));
    ChildProcess.run(create.toArray(String[]::new));
    awaitHealthy();
  }

  private static RedisServer node() {
    String arguments =
        "--cluster-enabled yes --cluster-node-timeout 1500 --cluster-port %d"
            + " --cluster-replica-validity-factor 0 --repl-diskless-sync-delay 0";
    return RedisServer.start(Tools.redis("8"), arguments.formatted(Loopback.freePort()).split(" "));
  }

  @Override
  public List<String> settings() {
    return List.of(
        "spring.data.redis.cluster.nodes="
            + nodes.stream().map(Cluster::address).collect(joining(",")));
  }

  @Override
  public RedisServer primaryOf(Route route) {
    return primaryOf(route, nodes.get(0));
  }

  private RedisServer primaryOf(Route route, RedisServer witness) {
    long slot = (Long) witness.call("CLUSTER", "KEYSLOT", route.id());
    for (Object entry : (List<?>) witness.call("CLUSTER", "SLOTS")) {
      List<?> range = (List<?>) entry;
      if ((Long) range.get(0) <= slot && slot <= (Long) range.get(1)) {
        long port = (Long) ((List<?>) range.get(2)).get(1);
        return nodes.stream().filter(node -> node.port() == port).findFirst().orElseThrow();
      }
    }
    throw new IllegalStateException("Nobody serves slot " + slot);
  }

  /** A primary that does not hold the route's channel. */
  RedisServer otherPrimary(Route route) {
    RedisServer own = primaryOf(route);
    return nodes.stream()
        .filter(node -> node != own && node.info("role").equals("master"))
        .findFirst()
        .orElseThrow();
  }

  /** Waits until the other nodes agree that the route's channel has left the old primary. */
  void awaitSuccessorOf(RedisServer old, Route route) {
    Waiting.until(
        () ->
            nodes.stream()
                .filter(node -> node != old)
                .allMatch(node -> primaryOf(route, node) != old && isUp(node)),
        Trial.PATIENCE,
        () -> "a failover");
  }

  /** Waits until every primary has a replica that is in step. */
  void awaitHealthy() {
    Waiting.until(
        () ->
            nodes.stream().allMatch(Cluster::isUp)
                && nodes.stream().filter(n -> n.info("master_link_status").equals("up")).count()
                    == 3,
        Trial.PATIENCE,
        () -> "a healthy cluster:\n" + nodes.get(0).call("CLUSTER", "NODES"));
  }

  /** Moves the slot of a route's channel one key at a time, so that it is split for a while. */
  void move(Route route, RedisServer to) {
    RedisServer from = primaryOf(route);
    String slot = from.call("CLUSTER", "KEYSLOT", route.id()).toString();
    to.call("CLUSTER", "SETSLOT", slot, "IMPORTING", id(from));
    from.call("CLUSTER", "SETSLOT", slot, "MIGRATING", id(to));
    for (List<?> keys; !(keys = firstKey(from, slot)).isEmpty(); ) {
      from.call("MIGRATE", Loopback.HOST, "" + to.port(), (String) keys.get(0), "0", "5000");
      Waiting.sleep(Duration.ofMillis(100));
    }
    for (RedisServer node : List.of(to, from)) {
      node.call("CLUSTER", "SETSLOT", slot, "NODE", id(to));
    }
    awaitSuccessorOf(from, route);
  }

  private static List<?> firstKey(RedisServer node, String slot) {
    return (List<?>) node.call("CLUSTER", "GETKEYSINSLOT", slot, "1");
  }

  private static boolean isUp(RedisServer node) {
    return node.call("CLUSTER", "INFO").toString().contains("cluster_state:ok");
  }

  private static String id(RedisServer node) {
    return (String) node.call("CLUSTER", "MYID");
  }

  private static String address(RedisServer node) {
    return Loopback.HOST + ":" + node.port();
  }

  @Override
  public void close() {
    nodes.forEach(RedisServer::close);
  }
}
