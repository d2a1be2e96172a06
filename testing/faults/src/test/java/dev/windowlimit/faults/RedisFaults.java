package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.TcpProxy;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** One Redis server misbehaves. */
final class RedisFaults {
  static final List<Fault> ALL =
      List.of(
          Fault.full(
              "redis-down-at-start", "A gateway starts without Redis", RedisFaults::downAtStart),
          Fault.quick(
              "redis-hung",
              "Redis frozen for over 1 s",
              trial -> outage(trial, RedisServer::pause, RedisServer::resume)),
          Fault.full(
              "redis-down",
              "Redis killed, and back empty after over 1 s",
              trial -> outage(trial, RedisServer::kill, RedisServer::restart)),
          Fault.quick(
              "redis-restart",
              "Redis killed, and back empty within the window",
              trial -> restart(trial, RedisServer::restart)),
          Fault.full(
              "redis-out-of-memory",
              "Redis over `maxmemory` for over 1 s",
              trial -> outage(trial, redis -> maxMemory(redis, 1), redis -> maxMemory(redis, 0))),
          Fault.quick("script-flush", "`SCRIPT FLUSH` ten times a second", RedisFaults::flush),
          Fault.full("redis-clock-back", "Redis's clock steps back 5 s", RedisFaults::clockBack),
          Fault.full("redis-far", "Redis 20 ms away: 18 ms there, 2 ms back", RedisFaults::far),
          Fault.quick(
              "lost-replies",
              "Three replies lost with their connections, while 101 requests meet `100/1h`",
              RedisFaults::lostReplies),
          Fault.quick(
              "when-redis-fails",
              "Redis down under `reject`, `allow` and `10/1s`, on two gateways",
              RedisFaults::treatments));

  private static final Pattern OUR_LOG_LINE =
      Pattern.compile(
          "^\\S+ ([A-Z]+) dev\\.windowlimit\\S+ - (?!Channel '\\S+' is closed|"
              + LossFaults.LOST
              + ")",
          Pattern.MULTILINE);

  private RedisFaults() {}

  private static void downAtStart(Trial trial) {
    trial.allow(503);
    trial.rig().redis().kill();
    Gateway gateway = trial.rig().newGateway();
    trial.overloadBoth(gateway);
    trial.await(Route.REFUSE, 50, call -> call.status() == 503, "503");
    trial.rig().redis().restart();
    trial.recover(Route.REFUSE, gateway);
  }

  private static void outage(Trial trial, Consumer<RedisServer> begin, Consumer<RedisServer> end) {
    trial.allow(503);
    trial.overloadBoth();
    trial.rig().gateways().forEach(Gateway::takeLog);
    begin.accept(trial.rig().redis());
    long began = System.nanoTime();
    trial.awaitStatus(Route.REFUSE, 503);
    long first =
        trial.calls(Route.REFUSE).stream()
            .filter(call -> call.status() == 503)
            .mapToLong(Call::endedNanos)
            .min()
            .orElseThrow();
    trial.note("first 503 after %s ms", (first - began) / 1_000_000);
    trial.hold(1);
    end.accept(trial.rig().redis());
    trial.recover(Route.REFUSE);
    noteLogLines(trial);
  }

  /** Redis forgets a window that is full, while there are requests for the next. */
  static void restart(Trial trial, Consumer<RedisServer> restart) {
    trial.allow(503);
    trial.overload(Route.OWN);
    trial.overloadBoth();
    restart.accept(trial.rig().redis());
    trial.recover(Route.REFUSE);
  }

  private static void maxMemory(RedisServer redis, int bytes) {
    redis.call("CONFIG", "SET", "maxmemory", "" + bytes);
  }

  private static void flush(Trial trial) {
    trial.overloadBoth();
    for (int i = 0; i < 15; i++) {
      trial.rig().redis().call("SCRIPT", "FLUSH");
      trial.hold(0.1);
    }
  }

  private static void clockBack(Trial trial) {
    RedisServer redis = trial.rig().redis();
    Path offset = trial.rig().folder().resolve("clock-offset");
    setClock(offset, "+0");
    Map<String, String> settings =
        Map.of(
            "FAKETIME_TIMESTAMP_FILE", offset.toString(),
            "FAKETIME_NO_CACHE", "1",
            "DONT_FAKE_MONOTONIC", "1");
    redis.restart(Tools.redis("7"), Tools.fakeTime(settings));
    awaitGateways(trial);

    trial.overloadBoth();
    setClock(offset, "-5");
    long seconds = Long.parseLong((String) ((List<?>) redis.call("TIME")).get(0));
    assertThat(seconds).as("Redis's time").isLessThan(System.currentTimeMillis() / 1000 - 3);
    trial.recover(Route.REFUSE);
    trial.hold(1);
    trial.noteShareUsed(Route.QUEUE);
    redis.restart();
    awaitGateways(trial);
  }

  /** Waits until both gateways use a Redis that has been replaced. */
  static void awaitGateways(Trial trial) {
    trial.rig().first().warmUp();
    trial.rig().second().warmUp();
  }

  private static void setClock(Path file, String offset) {
    try {
      Path next = Files.writeString(file.resolveSibling("next-offset"), offset);
      Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void far(Trial trial) {
    TcpProxy network = trial.rig().toRedis().delay(Duration.ofMillis(18), Duration.ofMillis(2));
    // One channel is the far gateway's alone, and one is shared with a gateway that is near.
    trial.overload(Route.QUEUE, trial.rig().second());
    trial.overload(Route.REFUSE);
    trial.hold(3.2);
    trial.noteShareUsed(Route.QUEUE);
    trial.hold(1);
    network.delay(Duration.ZERO, Duration.ZERO);
  }

  /** A request that was charged twice would leave no room for the hundredth. */
  private static void lostReplies(Trial trial) {
    Gateway gateway = trial.rig().second();
    TcpProxy network = trial.rig().toRedis();
    String run = UUID.randomUUID().toString();
    for (int requests : new int[] {30, 30, 40}) {
      int dropped = network.droppedReplies();
      network.dropNextReply();
      trial
          .start(trial.load(Route.HOURLY, gateway).header("X-Run", n -> run).burst(requests))
          .await();
      assertThat(network.droppedReplies()).isEqualTo(dropped + 1);
    }
    assertThat(Judge.tally(trial.calls(Route.HOURLY))).isEqualTo(Map.of(200, 100L));
    trial.start(trial.load(Route.HOURLY, gateway).header("X-Run", n -> run)).await();
    assertThat(Judge.tally(trial.calls(Route.HOURLY))).isEqualTo(Map.of(200, 100L, 429, 1L));
  }

  private static void treatments(Trial trial) {
    trial.allow(503);
    List<Route> routes = List.of(Route.REFUSE, Route.ALLOW, Route.LOCAL);
    trial.rig().redis().kill();
    routes.forEach(route -> trial.start(trial.load(route).rate(60, Duration.ofSeconds(2))));
    routes.forEach(route -> trial.await(route, 120, call -> true, "all answers"));

    assertThat(Judge.tally(trial.calls(Route.REFUSE))).containsOnlyKeys(503);
    assertThat(Judge.tally(trial.calls(Route.ALLOW))).containsOnlyKeys(200);
    for (Gateway gateway : List.of(trial.rig().first(), trial.rig().second())) {
      Set<Long> own =
          trial.calls(Route.LOCAL).stream()
              .filter(gateway::served)
              .map(Call::id)
              .collect(Collectors.toSet());
      Arrivals arrivals = trial.arrivals(Route.LOCAL).where(a -> own.contains(a.call()));
      trial.note(
          "each gateway's worst window under `10/1s`: %s",
          arrivals.worstWindow(Duration.ofSeconds(1)));
      // This treatment counts when it decides, so the span of the whole load is what is certain.
      List<Call> calls = trial.calls(Route.LOCAL).stream().filter(gateway::served).toList();
      long spanNanos =
          calls.stream().mapToLong(Call::endedNanos).max().orElseThrow()
              - calls.stream().mapToLong(Call::sentNanos).min().orElseThrow();
      assertThat(arrivals.messages()).isBetween(10L, 10 * (spanNanos / 1_000_000_000 + 1));
    }

    trial.rig().redis().restart();
    trial.overload(Route.REFUSE);
    trial.recover(Route.REFUSE);
    trial.start(trial.load(Route.ALLOW).rate(60, Trial.PATIENCE));
    trial.awaitStatus(Route.ALLOW, 429);
    noteLogLines(trial);
  }

  /**
   * Each gateway warns when it loses Redis and says when it is back, and otherwise only that a
   * channel is closed or what Redis has lost.
   */
  private static void noteLogLines(Trial trial) {
    for (Gateway gateway : List.of(trial.rig().first(), trial.rig().second())) {
      String log = gateway.log();
      String levels =
          OUR_LOG_LINE
              .matcher(log)
              .results()
              .map(line -> line.group(1))
              .collect(Collectors.joining(" "));
      assertThat(levels).as(log).matches("(WARN )+INFO( (WARN )+INFO)*");
      trial.note("%s log lines a gateway", levels.split(" ").length);
    }
  }
}
