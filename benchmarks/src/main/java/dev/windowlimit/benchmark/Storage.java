package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Tally;
import dev.windowlimit.benchmark.gateway.Work;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;
import java.util.List;

/** The memory and the longest script call of a large limit, on a Redis that does nothing else. */
final class Storage implements Section {
  private static final int LARGE_LIMIT = 10_000_000;
  private static final Duration SHORT_WINDOW = Duration.ofSeconds(8);

  @Override
  public void run(Rig rig, Report report) {
    Settings settings =
        new Settings()
            // Pacing makes every send a call, and so an entry.
            .limited(
                "short",
                "rate: " + LARGE_LIMIT + "/" + SHORT_WINDOW.toSeconds() + "s, pace: true",
                "max-wait: 1s");
    try (Redis redis = Redis.standalone();
        Gateway gateway = rig.start(settings, redis.setting(), Gateway.Build.CURRENT)) {
      largeLimit(redis, gateway, report);
    }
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
      send(gateway, work);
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
    // Above the single commands inside a script, whose logging would slow it.
    redis.watchCalls(30);
    send(gateway, work);
    Rounds.settle();
    double expiry = redis.longestCallMillis();
    report.table("A full log for n = 10,000,000 | Measured");
    report.row("Entries", entries);
    report.row("Redis bytes", bytes);
    report.row("Longest call once all of it has expired, ms", expiry);
    report.target("Redis KB for a limit of 10,000,000", Target.atMost(100), bytes / 1000);
    report.target("Longest script call when a full window expires, ms", Target.atMost(5), expiry);
  }

  private static void send(Gateway gateway, Work work) {
    Tally tally = gateway.once(work);
    Rounds.require(tally.passed() == 1, work, tally);
  }
}
