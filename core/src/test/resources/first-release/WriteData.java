package dev.windowlimit.admission;

import static dev.windowlimit.admission.Limits.SYSTEM;
import static dev.windowlimit.admission.Limits.named;
import static dev.windowlimit.admission.World.AT_ONCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.admission.World.Gateway;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Limit;
import dev.windowlimit.redis.SuppliedTimeRedis;
import dev.windowlimit.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Compiles only in the first release. Every scene starts at 21:00 in Shanghai. */
class WriteData {

  private static final double MINUTE = 60_000;

  private World world;

  @Test
  void shared() throws IOException {
    Gateway gateway =
        start(
            named("hour", "100/1h").build(), named("day", "150/1d").zone("Asia/Shanghai").build());
    gateway.send(60);
    world.runUntil(20 * MINUTE);
    gateway.send(25);
    // This one is killed while it holds permits.
    Gateway killed = world.gateway();
    killed.sendDelay = Double.NaN;
    assertThat(killed.send(5).permit).isNotNull();
    killed.link = World.Link.DEAD;
    save("shared");
  }

  @Test
  void paused() throws IOException {
    start(named("second", "100/1s").build()).gate().pause(Duration.ofMinutes(30));
    save("paused");
  }

  @Test
  void callers() throws IOException {
    Gateway gateway =
        start(named("system", "5/1m").per(SYSTEM).override("billing", "20/1h").build());
    gateway.send(AT_ONCE, Demand.of(3).per(SYSTEM, "shop"));
    gateway.send(AT_ONCE, Demand.of(18).per(SYSTEM, "billing"));
    save("callers");
  }

  @Test
  void paced() throws IOException {
    start(named("system", "6/1m").per(SYSTEM).paced().build())
        .send(World.waiting(1000), Demand.of(3).per(SYSTEM, "shop"));
    save("paced");
  }

  @Test
  void phones() throws IOException {
    Gateway gateway =
        start(
            named("minute", "1/1m").phones("CN").build(),
            named("hour", "3/1h").phones("CN").build(),
            named("day", "4/1d").phones("CN").zone("Asia/Shanghai").build());
    text(gateway, 0, "13800000003");
    text(gateway, 2, "13800000003");
    text(gateway, 4, "13800000003");
    // Late enough to be corrected in the minute's window, and not in the hour's.
    gateway.sendDelay = 1000;
    text(gateway, 50, "13800000002", "13800000004");
    gateway.sendDelay = 0;
    text(gateway, 60, "+86 138 0000 0002");
    text(gateway, 65, "13800000002", "13800000003");
    text(gateway, 70, "13800000001");
    save("phones");
  }

  private Gateway start(Limit... limits) {
    world = new World(World.channel(limits), Instant.parse("2027-01-04T13:00:00Z"));
    return world.gateway();
  }

  private void text(Gateway gateway, int minute, String... phones) {
    world.runUntil(minute * MINUTE);
    gateway.send(AT_ONCE, Demand.to(List.of(phones)));
  }

  private void save(String scene) throws IOException {
    world.runFor(2000);
    assertThat(world.requests).allMatch(request -> request.permit != null);
    var redis = SuppliedTimeRedis.commands();
    List<String> lines = new ArrayList<>();
    for (String name : world.keys().stream().sorted().toList()) {
      byte[] key = name.getBytes(UTF_8);
      String rest = " " + name.substring(world.prefix.length()) + " ";
      switch (redis.type(key)) {
        case "string" -> lines.add("SET" + rest + hex(redis.get(key)));
        case "list" -> redis.lrange(key, 0, -1).forEach(it -> lines.add("RPUSH" + rest + hex(it)));
        default ->
            redis.hgetall(key).forEach((f, v) -> lines.add("HSET" + rest + hex(f) + " " + hex(v)));
      }
      lines.add("PEXPIRE" + rest + hex(redis.pttl(key).toString().getBytes(UTF_8)));
    }
    String server = hex(RedisServer.shared().info("run_id").substring(0, 16).getBytes(UTF_8));
    lines.replaceAll(line -> line.replace(server, "SERVER"));
    Files.write(Path.of(System.getProperty("folder"), scene + ".txt"), lines);
  }

  private static String hex(byte[] bytes) {
    return HexFormat.of().formatHex(bytes);
  }
}
