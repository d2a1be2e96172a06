package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Cap;
import dev.windowlimit.benchmark.gateway.Contender;
import dev.windowlimit.benchmark.gateway.Phones;
import dev.windowlimit.benchmark.gateway.Tally;
import dev.windowlimit.benchmark.gateway.Work;
import java.util.List;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** One limiter's capped phones, with a gateway and a Redis that do nothing else. */
final class PhoneStore implements AutoCloseable {
  static final int BATCH = 1_000;

  private static final String WARM_UP = "warm-up";
  // Bounds the numbers that the gateway holds at once.
  private static final int MOST_IN_AN_ORDER = 100_000;

  private final Plan plan;
  private final Redis redis;
  private final Gateway gateway;
  private int pass;
  private int position;
  private int strangers;

  /** What a store is to hold, and the build of the starter that its gateway has. */
  record Plan(Contender contender, Gateway.Build build, int phones) {
    String title() {
      if (build == Gateway.Build.FIRST_RELEASE) {
        return "The first release";
      }
      // Its batching joins calls for one key, which a campaign does not have.
      return contender == Contender.BUCKET4J ? "Bucket4j" : contender.title();
    }
  }

  /** The way by which batches reach the limiter. */
  enum Way {
    API("`WindowLimiter`"),
    HTTP("HTTP");

    final String title;

    Way(String title) {
      this.title = title;
    }
  }

  /** What some requests cost, which were sent one after another. */
  record Cost(double requestMillis, double redisMicrosAPhone, double longestCallMillis) {}

  PhoneStore(Rig rig, Plan plan) {
    this.plan = plan;
    this.redis = Redis.standalone();
    this.gateway = rig.start(settings(), redis.setting(), plan.build());
  }

  Redis redis() {
    return redis;
  }

  Gateway gateway() {
    return gateway;
  }

  /** Sends to every phone twice. Returns the bytes a phone at these counts of the first pass. */
  NavigableMap<Integer, Double> fill(List<Integer> counts) {
    // Connections, scripts and the buffers for a batch are no part of a phone's bytes.
    admit(Way.API, strangers(BATCH), BATCH);
    double empty = redis.dataBytes();
    NavigableMap<Integer, Double> bytes = new TreeMap<>();
    for (int count : counts) {
      if (count <= plan.phones()) {
        fillTo(count);
        bytes.put(count, (redis.dataBytes() - empty) / count);
      }
    }
    fillTo(plan.phones());
    beginPass();
    fillTo(plan.phones());
    return bytes;
  }

  /** Loops over a channel of their own, which leave the stored phones as they are. */
  List<Traffic> warmUps(int size) {
    return List.of(
        gateway.decisions(1, Work.Sends.to(WARM_UP).recipients(0, size)),
        gateway.requests(1, request(WARM_UP, Phones.from(0, size))));
  }

  Cost sendToStored(Way way, int size, int requests) {
    return measure(way, next(size * requests), size);
  }

  Cost sendToNew(int size) {
    return measure(Way.API, strangers(size), size);
  }

  /** A limiter that let batches through without storing them would look cheap. */
  void requireHistory() {
    // Every pass starts with this phone.
    Phones first = new Phones(plan.phones(), pass, 0, 1);
    for (int sends = pass + 1; sends < Cap.HOUR.limit; sends++) {
      admit(Way.API, first, 1);
    }
    Tally tally = send(Way.API, first, 1);
    Rounds.require(tally.refused() == 1, "a phone at its cap, in " + plan, tally);
  }

  @Override
  public void close() {
    gateway.close();
    redis.close();
  }

  private void fillTo(int count) {
    while (position < count) {
      admit(Way.API, next(Math.min(MOST_IN_AN_ORDER, count - position)), BATCH);
    }
  }

  private Phones next(int count) {
    if (position + count > plan.phones()) {
      beginPass();
    }
    position += count;
    return new Phones(plan.phones(), pass, position - count, count);
  }

  private void beginPass() {
    position = 0;
    if (++pass == Cap.HOUR.limit) {
      throw new IllegalStateException("The caps are used up: raise --phones or lower --rounds");
    }
  }

  private Phones strangers(int count) {
    strangers += count;
    return new Phones(plan.phones(), 0, plan.phones() + strangers - count, count);
  }

  private Cost measure(Way way, Phones phones, int size) {
    // Above the commands inside a script and the calls for one phone, whose logging would cost.
    redis.watchCalls(500);
    double before = redis.busyMicros();
    Tally tally = admit(way, phones, size);
    Rounds.settle();
    return new Cost(
        tally.nanos() / 1e6 / tally.passed(),
        (redis.busyMicros() - before) / phones.count(),
        redis.longestCallMillis());
  }

  private Tally admit(Way way, Phones phones, int size) {
    Tally tally = send(way, phones, size);
    Rounds.require(tally.passed() == Math.ceilDiv(phones.count(), size), plan, tally);
    return tally;
  }

  private Tally send(Way way, Phones phones, int size) {
    return switch (way) {
      case API -> gateway.inTurn(new Work.Batches(plan.contender(), phones, size));
      case HTTP ->
          gateway.inTurn(
              phones.batches(size).stream()
                  .map(batch -> request(Work.Batches.CHANNEL, batch))
                  .toList());
    };
  }

  private static Request request(String route, List<String> phones) {
    return Request.of(route, Phones.json(phones), Request.JSON);
  }

  private static Settings settings() {
    String caps =
        Cap.ALL.stream()
            .map(cap ->
                "%s: {rate: %d/%dh, per: recipient}"
                    .formatted(
                        cap.name().toLowerCase(Locale.ROOT), cap.limit, cap.window.toHours()))
            .collect(Collectors.joining(", "));
    String channel = Work.Batches.CHANNEL;
    String arguments = "recipients: 'json:to', max-wait: " + Work.Batches.WAIT.toSeconds() + "s";
    return new Settings()
        // A slow call must show as a slow call, and not be decided without Redis.
        .global("redis-timeout: 5s")
        .channel(channel, "limits: {" + caps + "}")
        .route(channel, Settings.windowLimit("channel: " + channel + ", " + arguments))
        .limited(WARM_UP, "rate: " + Settings.AMPLE + ", per: recipient", arguments);
  }
}
