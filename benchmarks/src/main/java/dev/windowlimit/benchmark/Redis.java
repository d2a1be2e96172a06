package dev.windowlimit.benchmark;

import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A Redis or a Cluster, and what it says about its own work. */
final class Redis implements AutoCloseable {
  private static final Pattern CPU = Pattern.compile("used_cpu_(?:sys|user):([0-9.]+)");
  private static final Pattern SCRIPT_CALLS = Pattern.compile("cmdstat_eval(?:sha)?:calls=(\\d+)");
  private static final Pattern USED_MEMORY = Pattern.compile("used_memory:(\\d+)");
  private static final Pattern CLIENT_MEMORY = Pattern.compile("mem_clients_normal:(\\d+)");
  private static final String SLOW_CALLS = "10000";
  private static final int SLOTS = 16_384;
  // In a script, since a limiter may have millions of keys. Returns the next cursor too.
  private static final String LARGEST_OF_A_PAGE =
      """
      local page = redis.call('SCAN', ARGV[1], 'COUNT', 10000)
      local largest, most = '', 0
      for _, key in ipairs(page[2]) do
        local bytes = redis.call('MEMORY', 'USAGE', key) or 0
        if bytes > most then largest, most = key, bytes end
      end
      return {page[1], largest, most}
      """;

  private final List<RedisServer> nodes;
  private final long bornNanos = System.nanoTime();
  private final double idleShare;

  /** What it takes to move a key and to free it. */
  record KeyCost(double dumpBytes, double dumpMillis, double deleteMillis) {}

  /** Idle use is measured before any gateway connects, so it hides none of a limiter's work. */
  private Redis(List<RedisServer> nodes) {
    this.nodes = nodes;
    List<Double> shares = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      double before = cpuSeconds();
      Waiting.sleep(Duration.ofMillis(500));
      shares.add((cpuSeconds() - before) / 0.5);
    }
    idleShare = new Figure(shares).median();
  }

  static Redis standalone() {
    return new Redis(List.of(RedisServer.start()));
  }

  static Redis cluster(int primaries) {
    List<RedisServer> nodes = new ArrayList<>();
    for (int i = 0; i < primaries; i++) {
      RedisServer node = RedisServer.start("--cluster-enabled", "yes");
      Stream<String> slots =
          IntStream.range(SLOTS * i / primaries, SLOTS * (i + 1) / primaries)
              .mapToObj(String::valueOf);
      node.call(Stream.concat(Stream.of("CLUSTER", "ADDSLOTS"), slots).toArray(String[]::new));
      nodes.add(node);
      node.call("CLUSTER", "MEET", Loopback.HOST, String.valueOf(nodes.getFirst().port()));
    }
    Waiting.until(
        () ->
            nodes.stream()
                .allMatch(
                    node -> node.call("CLUSTER", "INFO").toString().contains("cluster_state:ok")),
        Duration.ofMinutes(1),
        () -> "the Cluster to form");
    return new Redis(nodes);
  }

  static String setting(int port) {
    return "--spring.data.redis.url=redis://" + Loopback.HOST + ":" + port;
  }

  /** The argument that points a gateway here. */
  String setting() {
    return nodes.size() == 1
        ? setting(port())
        : "--spring.data.redis.cluster.nodes=" + Loopback.HOST + ":" + port();
  }

  RedisServer server() {
    return nodes.getFirst();
  }

  int port() {
    return server().port();
  }

  String version() {
    String valkey = server().info("valkey_version");
    return valkey.isEmpty() ? "Redis " + server().info("redis_version") : "Valkey " + valkey;
  }

  /** The processor time used so far, less what an idle server would have used. */
  double busyMicros() {
    return cpuSeconds() * 1e6 - idleShare * (System.nanoTime() - bornNanos) / 1e3;
  }

  double scriptCalls() {
    return sum("commandstats", SCRIPT_CALLS);
  }

  /** Empties SLOWLOG, which from now on takes what is longer than this. */
  void watchCalls(int micros) {
    server().call("CONFIG", "SET", "slowlog-log-slower-than", String.valueOf(micros));
    server().call("CONFIG", "SET", "slowlog-max-len", SLOW_CALLS);
    server().call("SLOWLOG", "RESET");
  }

  /** The longest script call since {@link #watchCalls}. */
  double longestCallMillis() {
    return ((List<?>) server().call("SLOWLOG", "GET", SLOW_CALLS))
        .stream()
            .map(entry -> (List<?>) entry)
            .filter(entry -> entry.get(3).toString().startsWith("[EVAL"))
            .mapToDouble(entry -> (Long) entry.get(2) / 1e3)
            .max()
            .orElse(0);
  }

  /** The memory in use, less the clients' buffers. */
  double dataBytes() {
    server().call("SLOWLOG", "RESET");
    // Redis recounts those buffers in the background.
    Waiting.sleep(Duration.ofMillis(300));
    return sum("memory", USED_MEMORY) - sum("memory", CLIENT_MEMORY);
  }

  KeyCost dumpAndDeleteLargestKey() {
    String key = largestKey();
    // Valkey would free the key in the background.
    server().call("CONFIG", "SET", "lazyfree-lazy-user-del", "no");
    server().call("CONFIG", "RESETSTAT");
    long bytes = (Long) server().call("EVAL", "return #redis.call('DUMP', KEYS[1])", "1", key);
    server().call("DEL", key);
    return new KeyCost((double) bytes, commandMillis("dump"), commandMillis("del"));
  }

  @Override
  public void close() {
    nodes.forEach(RedisServer::close);
  }

  private String largestKey() {
    String cursor = "0";
    String largest = "";
    long most = 0;
    do {
      List<?> page = (List<?>) server().call("EVAL", LARGEST_OF_A_PAGE, "0", cursor);
      cursor = (String) page.get(0);
      if ((Long) page.get(2) > most) {
        largest = (String) page.get(1);
        most = (Long) page.get(2);
      }
    } while (!cursor.equals("0"));
    return largest;
  }

  private double commandMillis(String command) {
    return sum("commandstats", Pattern.compile("cmdstat_" + command + ":calls=\\d+,usec=(\\d+)"))
        / 1e3;
  }

  private double cpuSeconds() {
    return sum("cpu", CPU);
  }

  private double sum(String section, Pattern field) {
    return nodes.stream()
        .flatMap(node -> field.matcher(node.call("INFO", section).toString()).results())
        .mapToDouble(match -> Double.parseDouble(match.group(1)))
        .sum();
  }
}
