package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Tally;
import dev.windowlimit.benchmark.gateway.Work;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Redis's memory, and the length of single script calls, on a Redis that does nothing else. */
final class Storage implements Section {
  private static final int CAP = 5;
  private static final int LARGE_LIMIT = 10_000_000;
  private static final Duration SHORT_WINDOW = Duration.ofSeconds(8);
  private static final Duration SETTLING = Duration.ofMillis(120);

  /** The script calls that one request caused. */
  private record Calls(double longestMillis, double allMillis) {}

  @Override
  public void run(Rig rig, Report report) {
    Settings settings =
        new Settings()
            .limited("capped", "rate: " + CAP + "/1h, per: recipient", "recipients: 'json:to'")
            // Pacing makes every send a call, and so an entry.
            .limited(
                "short",
                "rate: " + LARGE_LIMIT + "/" + SHORT_WINDOW.toSeconds() + "s, pace: true",
                "max-wait: 1s");
    try (Redis redis = Redis.standalone();
        Gateway gateway = rig.start(settings, redis.setting(), false)) {
      // Above the single commands inside a script, whose logging would slow it.
      redis.server().call("CONFIG", "SET", "slowlog-log-slower-than", "30");
      recipientCap(redis, gateway, Math.min(rig.options().rounds(), 3), report);
      largeLimit(redis, gateway, report);
    }
  }

  private static void recipientCap(Redis redis, Gateway gateway, int batches, Report report) {
    gateway.once(Work.Sends.to("capped").recipients(90_000_000, 1000));
    report.table(
        "Recipients | Their windows | Longest call, ms | All calls of the request, ms | Bytes a recipient afterwards");
    Map<Integer, Double> medians = new LinkedHashMap<>();
    for (int size : List.of(1_000, 10_000)) {
      List<Work> works =
          IntStream.range(0, batches)
              .<Work>mapToObj(
                  batch -> Work.Sends.to("capped").recipients((batch + 1) * size * 10, size))
              .toList();
      double empty = dataBytes(redis);
      List<Calls> all = new ArrayList<>();
      for (String state : List.of("new", "in use", "full")) {
        List<Calls> calls = new ArrayList<>();
        if (state.equals("in use")) {
          // One send to each alone, so that no two recipients have the same history.
          for (int i = 0; i < size * batches; i++) {
            int recipient = (i / size + 1) * size * 10 + i % size;
            gateway.once(Work.Sends.to("capped").recipients(recipient, 1));
          }
        }
        for (int i = 0; i < (state.equals("in use") ? CAP - 2 : 1); i++) {
          works.forEach(work -> calls.add(send(redis, gateway, work, !state.equals("full"))));
        }
        double bytes = (dataBytes(redis) - empty) / (size * batches);
        report.row(
            Figure.text(size),
            state,
            Figure.of(calls, Calls::longestMillis),
            Figure.of(calls, Calls::allMillis),
            size == 10_000 ? Figure.text(bytes) : "");
        all.addAll(calls);
      }
      medians.put(size, Figure.of(all, Calls::allMillis).median());
      if (size == 1_000) {
        report.target(
            "Longest script call with 1,000 capped recipients, ms",
            Target.atMost(5),
            Figure.of(all, Calls::longestMillis).max());
      }
    }
    List<Double> costs = List.copyOf(medians.values());
    report.target(
        "Script time, 10,000 capped recipients ÷ 1,000",
        Target.atMost(12),
        costs.get(1) / costs.get(0));
  }

  private static void largeLimit(Redis redis, Gateway gateway, Report report) {
    // Two sends for each of the log's entries, which between them use nearly all of the limit.
    int sends = 2000;
    Work work =
        Work.Sends.to("short")
            .waiting(Duration.ofSeconds(1), Priority.NORMAL)
            .messages(LARGE_LIMIT / sends * 9 / 10);
    long start = System.nanoTime();
    for (int i = 0; i < sends; i++) {
      Waiting.sleepUntil(start + SHORT_WINDOW.toNanos() * i / sends);
      Tally tally = gateway.once(work);
      Rounds.require(tally.passed() == 1, work, tally);
    }
    List<?> keys = (List<?>) redis.server().call("KEYS", "*short*");
    Rounds.require(!keys.isEmpty(), "the channel's keys", keys);
    double bytes =
        keys.stream()
            .mapToLong(key ->
                (Long) redis.server().call("MEMORY", "USAGE", key.toString(), "SAMPLES", "0"))
            .sum();
    long entries =
        keys.stream()
            .map(Object::toString)
            .filter(key -> key.contains(":log:"))
            .mapToLong(key -> (Long) redis.server().call("LLEN", key))
            .sum();
    report.check(entries >= 900, "a log that should be full", entries + " entries");
    Waiting.sleep(SHORT_WINDOW.plusMillis(100));
    double expiry = send(redis, gateway, work, true).longestMillis();
    report.table("A full log for n = 10,000,000 | Measured");
    report.row("Entries", entries);
    report.row("Redis bytes", bytes);
    report.row("Longest call once all of it has expired, ms", expiry);
    report.target("Redis KB for a limit of 10,000,000", Target.atMost(100), bytes / 1000);
    report.target("Longest script call when a full window expires, ms", Target.atMost(5), expiry);
  }

  private static Calls send(Redis redis, Gateway gateway, Work work, boolean passes) {
    redis.server().call("SLOWLOG", "RESET");
    double before = redis.scriptMicros();
    Tally tally = gateway.once(work);
    Rounds.require((passes ? tally.passed() : tally.refused()) == 1, work, tally);
    Waiting.sleep(SETTLING);
    long longest =
        ((List<?>) redis.server().call("SLOWLOG", "GET", "128"))
            .stream()
                .map(entry -> (List<?>) entry)
                .filter(entry -> entry.get(3).toString().startsWith("[EVAL"))
                .mapToLong(entry -> (Long) entry.get(2))
                .max()
                .orElse(0);
    return new Calls(longest / 1e3, (redis.scriptMicros() - before) / 1e3);
  }

  private static double dataBytes(Redis redis) {
    // Redis recounts its clients' buffers in the background.
    Waiting.sleep(Duration.ofMillis(300));
    return Double.parseDouble(redis.server().info("used_memory"))
        - Double.parseDouble(redis.server().info("mem_clients_normal"));
  }
}
