package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Tally;
import dev.windowlimit.benchmark.gateway.Work;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.testing.Waiting;
import java.time.Duration;

/** What a long queue costs in Redis calls and in heap. */
final class Waiters implements Section {
  private static final int MOST = 10_000;
  private static final Duration SETTLING = Duration.ofSeconds(1);
  private static final Duration WATCHING = Duration.ofSeconds(2);

  private record Cost(double callsPerSecond, double heapBytesEach, Tally tally) {}

  @Override
  public void configure(Settings settings, Options options) {
    settings
        .global("max-queued-bytes: 256MB")
        .limited("waiters", "rate: 100/1s", "max-wait: 10m")
        .route("held", "Hold");
  }

  @Override
  public void run(Rig rig, Report report) {
    Gateway gateway = rig.gateway();
    Work sends = Work.Sends.to("waiters").waiting(Duration.ofMinutes(10), Priority.NORMAL);
    // Classes and pools that the first requests create would count as the waiters' heap.
    hold(rig, gateway.requests(200, Request.to("waiters")), 200);
    Cost few = queue(rig, gateway.decisions(MOST / 10, sends), MOST / 10);
    Cost many = queue(rig, gateway.decisions(MOST, sends), MOST);
    Cost held = hold(rig, gateway.requests(MOST, Request.to("held")), MOST);
    Cost http = queue(rig, gateway.requests(MOST, Request.to("waiters")), MOST);

    report.check(
        http.heapBytesEach() > held.heapBytesEach(), "waiters that should cost heap", http);
    report.table("Waiting | Script calls a second | Heap bytes each");
    report.row("1,000 through `WindowLimiter`", few.callsPerSecond(), "");
    report.row("10,000 through `WindowLimiter`", many.callsPerSecond(), many.heapBytesEach());
    report.row("10,000 HTTP requests", http.callsPerSecond(), http.heapBytesEach());
    report.row("10,000 HTTP requests held with no limiter", "", held.heapBytesEach());
    report.target(
        "Redis calls a second, 10,000 waiters ÷ 1,000",
        Target.atMost(1.2),
        many.callsPerSecond() / few.callsPerSecond());
    report.target(
        "Heap bytes a waiter, through `WindowLimiter`", Target.atMost(2000), many.heapBytesEach());
    report.target(
        "Heap bytes a waiter, added to an HTTP request",
        Target.atMost(2000),
        http.heapBytesEach() - held.heapBytesEach());
  }

  private static Cost queue(Rig rig, Traffic traffic, int waiters) {
    Cost cost = hold(rig, traffic, waiters);
    Rounds.require(cost.tally().passed() > 0, "a queue that should move", cost.tally());
    return cost;
  }

  /** A caller that is served queues again, so the number of waiters stays the same. */
  private static Cost hold(Rig rig, Traffic traffic, int waiters) {
    long heapBefore = settledHeapBytes(rig.gateway());
    Traffic.Running running = traffic.start();
    Waiting.sleep(SETTLING);
    double heap = settledHeapBytes(rig.gateway()) - heapBefore;
    double callsBefore = rig.redis().scriptCalls();
    Waiting.sleep(WATCHING);
    double calls = rig.redis().scriptCalls() - callsBefore;

    Tally tally = running.stop(Duration.ZERO);
    Rounds.require(tally.refused() + tally.failed() == 0, waiters + " waiters", tally);
    return new Cost(calls / WATCHING.toSeconds(), heap / waiters, tally);
  }

  /** Waits until requests have stopped arriving or leaving. */
  private static long settledHeapBytes(Gateway gateway) {
    long now = gateway.liveHeapBytes();
    for (int i = 0; i < 60; i++) {
      long before = now;
      Waiting.sleep(Duration.ofMillis(500));
      now = gateway.liveHeapBytes();
      if (Math.abs(now - before) < 200_000) {
        return now;
      }
    }
    throw new IllegalStateException("The gateway's heap does not settle");
  }
}
