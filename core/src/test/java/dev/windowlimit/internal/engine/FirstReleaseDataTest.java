package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.redis.SuppliedTimeRedis;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.testing.RedisServer;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ClassPathResource;

/** An upgrade over what the first release stored. {@code first-release/WriteData} has its sends. */
class FirstReleaseDataTest {

  private static final Instant START = Instant.parse("2027-01-04T13:00:00Z");
  private static final double SECOND = 1000;
  private static final double MINUTE = 60 * SECOND;
  private static final double HOUR = 60 * MINUTE;
  private static final double MIDNIGHT = 3 * HOUR;

  /** A send stays for the margin and 0.1% of its window more, and under a cap for 0.3 s more. */
  private static final double MINUTE_SLACK = 70;

  private static final double HOUR_SLACK = 3610;
  private static final double DAY_SLACK = 20;
  private static final double CAP_SLACK = 300;

  private static final String SENT_AT_70 = "+8613800000001";
  private static final String SENT_AT_50_60_65 = "+8613800000002";
  private static final String SENT_FOUR_TIMES = "+8613800000003";
  private static final String SENT_AT_50 = "138-0000-0004";
  private static final String NEVER_SENT = "13800000005";

  private final List<Boolean> losses = new ArrayList<>();
  private World world;
  private Gateway gateway;

  @AfterEach
  void anUpgradeIsNoLoss() {
    assertThat(losses).isEmpty();
  }

  @Test
  void sharedQuotasHoldUntilTheyEnd() throws IOException {
    upgrade(
        "shared",
        30 * MINUTE,
        named("hour", "100/1h").build(),
        named("day", "150/1d").zone("Asia/Shanghai").build());
    assertRoom(10, Demand.of(1), "hour");

    world.runUntil(HOUR - 1);
    assertRefused(Demand.of(1), "hour");
    world.runUntil(HOUR + HOUR_SLACK);
    assertRefused(Demand.of(61), "hour", "day");
    assertRefused(Demand.of(60), "day");
    assertRoom(50, Demand.of(1), "day");

    world.runUntil(MIDNIGHT - 1);
    assertRefused(Demand.of(1), "day");
    world.runUntil(MIDNIGHT + DAY_SLACK);
    assertRoom(100, Demand.of(1), "hour");
  }

  @Test
  void aPauseHoldsUntilItEnds() throws IOException {
    upgrade("paused", 10 * MINUTE, named("second", "100/1s").build());
    assertThat(gateway.send(1).refusal.reason()).isEqualTo(Refusal.Reason.REDUCED_CAPACITY);

    world.runUntil(30 * MINUTE - 1);
    assertThat(gateway.send(1).wasSent()).isFalse();
    world.runUntil(30 * MINUTE + 1);
    assertThat(gateway.send(100).wasSent()).isTrue();
  }

  @Test
  void aCallersOldAndNewSendsShareOneWindow() throws IOException {
    upgradeCallers();
    assertRoom(2, from("shop"), "system");
    assertRoom(5, from("crm"), "system");

    world.runUntil(MINUTE - 1);
    assertRefused(from("shop"), "system");
    world.runUntil(MINUTE + MINUTE_SLACK);
    assertRoom(3, from("shop"), "system");
  }

  @Test
  void anOverridesWindowHoldsForItsOwnLength() throws IOException {
    upgradeCallers();
    world.runUntil(HOUR - 1);
    assertRoom(2, from("billing"), "system");

    world.runUntil(HOUR + HOUR_SLACK);
    assertRoom(18, from("billing"), "system");
  }

  @Test
  void aPacedCallerKeepsItsNextSlot() throws IOException {
    upgrade("paced", 10 * SECOND, named("system", "6/1m").per(SYSTEM).paced().build());

    List<Request> shop = gateway.sendMany(2, World.waiting(60_000), from("shop"));
    world.runUntil(MINUTE);

    assertThat(shop.get(0).sentAt).isBetween(30 * SECOND, 30 * SECOND + MINUTE_SLACK);
    assertThat(shop.get(1).sentAt).isBetween(40 * SECOND, 40 * SECOND + MINUTE_SLACK);
  }

  @Test
  void aBatchIsToldOfEveryCappedPhone() throws IOException {
    upgradePhones();

    Demand all = to(NEVER_SENT, SENT_AT_70, SENT_AT_50, SENT_AT_50_60_65, SENT_FOUR_TIMES);
    assertThat(assertRefused(all, "minute", "hour", "day").recipients()).containsExactly(1, 3, 4);
    assertPasses(to(NEVER_SENT, SENT_AT_50));
  }

  @Test
  void eachCapHoldsUntilItEnds() throws IOException {
    upgradePhones();

    assertCapEnds(SENT_AT_70, "minute", 71 * MINUTE, MINUTE_SLACK);
    // The first of them went out a second after its grant.
    assertCapEnds(SENT_AT_50_60_65, "hour", 50 * MINUTE + SECOND + HOUR, HOUR_SLACK);
    assertCapEnds(SENT_FOUR_TIMES, "day", MIDNIGHT, DAY_SLACK);
  }

  @Test
  void aPhonesOldAndNewSendsAddUp() throws IOException {
    upgradePhones();
    assertPasses(to(SENT_AT_50));
    world.runUntil(72 * MINUTE);
    assertPasses(to(SENT_AT_50));

    assertCapEnds(SENT_AT_50, "hour", 50 * MINUTE + SECOND + HOUR, HOUR_SLACK);
    assertCapEnds(SENT_AT_50, "day", MIDNIGHT, DAY_SLACK);
  }

  private void upgradeCallers() throws IOException {
    upgrade(
        "callers",
        20 * SECOND,
        named("system", "5/1m").per(SYSTEM).override("billing", "20/1h").build());
  }

  private void upgradePhones() throws IOException {
    upgrade(
        "phones",
        70.5 * MINUTE,
        named("minute", "1/1m").phones("CN").build(),
        named("hour", "3/1h").phones("CN").build(),
        named("day", "4/1d").phones("CN").zone("Asia/Shanghai").build());
  }

  private void upgrade(String scene, double at, Limit... limits) throws IOException {
    world = new World(World.channel(limits), START);
    load(scene);
    world.runUntil(at);
    gateway =
        world.gateway(
            new LimiterListener() {
              @Override
              public void historyLost(boolean restorable) {
                losses.add(restorable);
              }
            });
  }

  private void load(String scene) throws IOException {
    HexFormat hex = HexFormat.of();
    String server = RedisServer.shared().info("run_id").substring(0, 16);
    String data =
        new ClassPathResource("first-release/" + scene + ".txt")
            .getContentAsString(UTF_8)
            .replace("SERVER", hex.formatHex(server.getBytes(UTF_8)));
    var redis = SuppliedTimeRedis.commands();
    for (String line : data.lines().toList()) {
      String[] words = line.split(" ", -1);
      byte[] key = (world.prefix + words[1]).getBytes(UTF_8);
      byte[] first = hex.parseHex(words[2]);
      switch (words[0]) {
        case "SET" -> redis.set(key, first);
        case "RPUSH" -> redis.rpush(key, first);
        case "HSET" -> redis.hset(key, first, hex.parseHex(words[3]));
        case "PEXPIRE" -> redis.pexpire(key, Long.parseLong(new String(first, UTF_8)));
        default -> throw new IllegalArgumentException(line);
      }
    }
  }

  private void assertCapEnds(String phone, String limit, double end, double slack) {
    world.runUntil(end - 1);
    assertRefused(to(phone), limit);
    world.runUntil(end + slack + CAP_SLACK);
    assertPasses(to(phone));
  }

  /** Uses up the room, which must be just so much. */
  private void assertRoom(int room, Demand one, String limit) {
    assertPasses(new Demand(room, List.of(), one.perValues()));
    assertRefused(one, limit);
  }

  private void assertPasses(Demand demand) {
    Request request = gateway.send(AT_ONCE, demand);
    assertThat(request.wasSent()).as("At %s ms: %s", world.now(), request.refusal).isTrue();
  }

  private Refusal assertRefused(Demand demand, String... limits) {
    Refusal refusal = gateway.send(AT_ONCE, demand).refusal;
    assertThat(refusal).as("A refusal at %s ms", world.now()).isNotNull();
    assertThat(refusal.limits()).containsExactlyInAnyOrder(limits);
    return refusal;
  }

  private static Demand from(String system) {
    return Demand.of(1).per(SYSTEM, system);
  }

  private static Demand to(String... phones) {
    return Demand.to(List.of(phones));
  }
}
