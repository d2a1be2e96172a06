package dev.windowlimit.internal.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.internal.redis.Script;
import dev.windowlimit.internal.redis.ScriptRunner;
import dev.windowlimit.internal.redis.SuppliedTimeRedis;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Quota;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.Sender;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import reactor.core.Disposable;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.test.scheduler.VirtualTimeScheduler;

/** Gateways that share a real Redis and one channel, in virtual time. Times are milliseconds. */
final class World {

  static final Sender AT_ONCE = Sender.named("test");
  static final String SECRET = "secret";

  final List<Request> requests = new ArrayList<>();
  final String prefix = "test-" + UUID.randomUUID();

  /** How far Redis's clock is ahead. */
  double redisClockOffset;

  /** For the gateways that start from now on. */
  long maxQueuedBytes = 128 << 20;

  Scheduler pool = Schedulers.immediate();

  private final VirtualTimeScheduler clock = VirtualTimeScheduler.create();
  private final long startMicros;
  private Channel channel;

  World(Limit... limits) {
    this(channel(limits));
  }

  World(Channel channel) {
    this(channel, Instant.parse("2027-01-04T00:00:00Z"));
  }

  World(Channel channel, Instant start) {
    this.channel = channel;
    clock.advanceTimeTo(start);
    startMicros = clock.now(MICROSECONDS);
  }

  /** With a margin of 10 ms, so that no 1010 ms hold more than a limit for one second. */
  static World withMargin(Limit... limits) {
    return new World(channel(Duration.ofMillis(10), Channel.DEFAULT_MAX_QUEUED, limits));
  }

  static Channel channel(Limit... limits) {
    return channel(null, Channel.DEFAULT_MAX_QUEUED, limits);
  }

  static Channel channel(Duration margin, int maxQueued, Limit... limits) {
    return Channel.named("sms", List.of(limits), margin, List.of(), maxQueued);
  }

  static Sender waiting(long millis) {
    return AT_ONCE.withMaxWait(Duration.ofMillis(millis));
  }

  /** Changes the limits for the gateways that start from now on. */
  void startWith(Limit... limits) {
    channel = channel(limits);
  }

  Gateway gateway() {
    return gateway(new LimiterListener() {});
  }

  Gateway gateway(LimiterListener listener) {
    return new Gateway(listener);
  }

  double now() {
    return (clock.now(MICROSECONDS) - startMicros) / 1000.0;
  }

  Instant wallTime() {
    return Instant.EPOCH.plus(clock.now(MICROSECONDS), ChronoUnit.MICROS);
  }

  /** Redis itself, with no way there or back. */
  ScriptRunner redis() {
    return (script, keys, arguments) ->
        CompletableFuture.completedFuture(runScript(script, keys, arguments));
  }

  private byte[] runScript(Script script, byte[][] keys, byte[][] arguments) {
    long time = clock.now(MICROSECONDS) + Math.round(redisClockOffset * 1000);
    return SuppliedTimeRedis.run(script, keys, arguments, time);
  }

  void runUntil(double millis) {
    runFor(millis - now());
  }

  void runFor(double millis) {
    clock.advanceTimeBy(Duration.of(Math.round(millis * 1000), ChronoUnit.MICROS));
  }

  void after(double millis, Runnable task) {
    if (millis == 0) {
      task.run();
    } else {
      clock.schedule(task, Math.round(millis * 1000), MICROSECONDS);
    }
  }

  List<String> keys() {
    return SuppliedTimeRedis.commands().keys(prefix + "*").stream()
        .map(key -> new String(key, UTF_8))
        .toList();
  }

  /** All that the stores hold, by key and field. */
  Map<String, byte[]> histories() {
    Map<String, byte[]> all = new HashMap<>();
    for (String key : keys()) {
      if (key.matches(".*:v2:.*:per:.*")) {
        SuppliedTimeRedis.commands()
            .hgetall(key.getBytes(UTF_8))
            .forEach(
                (field, history) -> all.put(key + " " + new String(field, ISO_8859_1), history));
      }
    }
    return all;
  }

  static long bytesOf(String key) {
    return SuppliedTimeRedis.commands().memoryUsage(key.getBytes(UTF_8));
  }

  void loseHistory() {
    keys().forEach(key -> SuppliedTimeRedis.commands().del(key.getBytes(UTF_8)));
  }

  static long sent(List<Request> some) {
    return some.stream().filter(Request::wasSent).mapToLong(r -> r.demand.messages()).sum();
  }

  long sentBetween(double from, double to) {
    return sent(requests.stream().filter(r -> r.sentAt >= from && r.sentAt < to).toList());
  }

  long worstWindow(double millis) {
    return worstWindow(millis, request -> true);
  }

  long worstWindow(double millis, Predicate<Request> among) {
    List<Request> sends =
        requests.stream()
            .filter(among.and(Request::wasSent))
            .sorted(Comparator.comparingDouble(request -> request.sentAt))
            .toList();
    long worst = 0;
    long inWindow = 0;
    int oldest = 0;
    for (Request send : sends) {
      inWindow += send.demand.messages();
      while (send.sentAt - sends.get(oldest).sentAt >= millis) {
        inWindow -= sends.get(oldest++).demand.messages();
      }
      worst = Math.max(worst, inWindow);
    }
    return worst;
  }

  /** One request and what became of it. */
  final class Request {
    final Sender sender;
    final Demand demand;
    final double arrival = now();
    double decidedAt = Double.NaN;
    double sentAt = Double.NaN;
    Refusal refusal;
    Permit permit;
    Quota quota;
    Disposable caller;

    Request(Sender sender, Demand demand) {
      this.sender = sender;
      this.demand = demand;
    }

    boolean wasSent() {
      return !Double.isNaN(sentAt);
    }

    boolean isWaiting() {
      return Double.isNaN(decidedAt);
    }

    double waited() {
      return decidedAt - arrival;
    }

    void goOut() {
      if (permit.begin()) {
        sentAt = now();
        permit.accepted();
      }
    }
  }

  /** How a gateway's calls fare. */
  enum Link {
    UP,
    DOWN,
    LOSES_REPLIES,
    /** As after kill -9: nothing goes out and nothing comes back. */
    DEAD
  }

  final class Gateway implements ScriptRunner {
    final ChannelRegistry registry;
    Link link = Link.UP;
    double oneWay;

    /** From a permit to its send; NaN leaves the send to the test. */
    double sendDelay;

    /** Takes over from {@link #sendDelay}, for sends that take time. */
    Consumer<Request> provider;

    /** Spoils the replies of Redis. */
    UnaryOperator<byte[]> tamper = UnaryOperator.identity();

    Recount recount = Recount.NEVER;
    int calls;

    Gateway(LimiterListener listener) {
      registry =
          new ChannelRegistry(
              this, prefix, SECRET, 10_000, maxQueuedBytes, List.of(listener), clock, pool);
      registry.configure(List.of(channel));
    }

    Gateway keepingHouse() {
      registry.startHousekeeping();
      return this;
    }

    ChannelLimiter limiter() {
      return registry.limiterOf(channel);
    }

    void configure(Limit... limits) {
      channel =
          channel(limits).withMaxConcurrent(channel.maxConcurrent()).withSharing(channel.sharing());
      registry.configure(List.of(channel));
    }

    Request send(long messages) {
      return send(AT_ONCE, Demand.of(messages));
    }

    List<Request> sendMany(int count, Sender sender) {
      return sendMany(count, sender, Demand.of(1));
    }

    List<Request> sendMany(int count, Sender sender, Demand demand) {
      return IntStream.range(0, count).mapToObj(i -> send(sender, demand)).toList();
    }

    Request send(Sender sender, Demand demand) {
      Request request = new Request(sender, demand);
      requests.add(request);
      request.caller =
          limiter()
              .acquire(sender, demand, recount, Runnable::run)
              .subscribe(made -> decided(request, made));
      return request;
    }

    private void decided(Request request, Decision decision) {
      request.decidedAt = now();
      if (decision instanceof Permit permit) {
        request.permit = permit;
        request.quota = permit.quota();
        if (provider != null) {
          provider.accept(request);
        } else if (!Double.isNaN(sendDelay)) {
          after(sendDelay, request::goOut);
        }
      } else {
        request.refusal = ((Decision.Refused) decision).refusal();
      }
    }

    @Override
    public CompletionStage<byte[]> run(Script script, byte[][] keys, byte[][] arguments) {
      calls++;
      CompletableFuture<byte[]> reply = new CompletableFuture<>();
      Link state = link;
      if (state == Link.UP || state == Link.LOSES_REPLIES) {
        after(
            oneWay,
            () -> {
              byte[] bytes = runScript(script, keys, arguments);
              if (state == Link.UP) {
                after(oneWay, () -> reply.complete(tamper.apply(bytes)));
              }
            });
      }
      if (state == Link.DOWN || state == Link.LOSES_REPLIES) {
        after(250, () -> reply.completeExceptionally(new IOException("No answer")));
      }
      return reply;
    }
  }
}
