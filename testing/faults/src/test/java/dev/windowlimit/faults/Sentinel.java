package dev.windowlimit.faults;

import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.util.List;

/** A primary, a replica and a Sentinel that watches them. */
final class Sentinel implements Topology {
  private static final String NAME = "limits";

  private final List<RedisServer> servers = List.of(server(), server());
  private final RedisServer sentinel = RedisServer.start(Tools.redis("8"), "--sentinel");

  Sentinel() {
    RedisServer primary = servers.get(0);
    follow(servers.get(1), primary);
    sentinel.call("SENTINEL", "MONITOR", NAME, Loopback.HOST, "" + primary.port(), "1");
    sentinel.call("SENTINEL", "SET", NAME, "down-after-milliseconds", "1500");
    sentinel.call("SENTINEL", "SET", NAME, "failover-timeout", "3000");
  }

  private static RedisServer server() {
    return RedisServer.start(Tools.redis("8"), "--repl-diskless-sync-delay", "0");
  }

  @Override
  public List<String> settings() {
    return List.of(
        "spring.data.redis.sentinel.master=" + NAME,
        "spring.data.redis.sentinel.nodes=" + Loopback.HOST + ":" + sentinel.port());
  }

  @Override
  public RedisServer primaryOf(Route route) {
    return primary();
  }

  RedisServer primary() {
    List<?> address = (List<?>) sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", NAME);
    return servers.get(address.get(1).equals("" + servers.get(0).port()) ? 0 : 1);
  }

  RedisServer replica() {
    return servers.get(primary() == servers.get(0) ? 1 : 0);
  }

  /** Waits until Sentinel has a replica that it would promote. */
  void awaitReplica() {
    Waiting.until(
        () -> {
          String replicas = sentinel.call("SENTINEL", "REPLICAS", NAME).toString();
          return replicas.contains("flags, slave, ") && replicas.contains("link-status, ok");
        },
        Trial.PATIENCE,
        () -> "a healthy replica:\n" + sentinel.log());
  }

  void askForFailover() {
    sentinel.call("SENTINEL", "FAILOVER", NAME);
  }

  void awaitSuccessorOf(RedisServer old) {
    Waiting.until(() -> primary() != old, Trial.PATIENCE, () -> "a failover:\n" + sentinel.log());
  }

  void rejoin(RedisServer old) {
    old.restart();
    follow(old, primary());
  }

  private static void follow(RedisServer replica, RedisServer primary) {
    replica.call("REPLICAOF", Loopback.HOST, "" + primary.port());
    Waiting.until(
        () -> replica.info("master_link_status").equals("up"), Trial.PATIENCE, replica::log);
  }

  @Override
  public void close() {
    sentinel.close();
    servers.forEach(RedisServer::close);
  }
}
