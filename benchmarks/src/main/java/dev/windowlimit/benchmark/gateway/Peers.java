package dev.windowlimit.benchmark.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.ConfigurationBuilder;
import io.github.bucket4j.distributed.AsyncBucketProxy;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.AsyncProxyManager;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Function;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.TransportMode;
import org.springframework.cloud.gateway.filter.ratelimit.RateLimiter;
import org.springframework.cloud.gateway.filter.ratelimit.RedisRateLimiter;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.core.io.ClassPathResource;
import org.springframework.stereotype.Component;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The other limiters, on the application's Redis and through their asynchronous APIs. */
@Lazy
@Component
final class Peers {
  private static final Duration POLL = Duration.ofMillis(100);

  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  private final CompletableFuture<BucketConfiguration> caps =
      CompletableFuture.completedFuture(capsInOneBucket());
  private final RedisRateLimiter stock;
  private final RedissonClient redisson;
  private final AsyncProxyManager<byte[]> buckets;
  private final StatefulRedisConnection<String, String> base;
  private final String baseDigest;
  private final String batchDigest;

  Peers(Environment settings, RedisRateLimiter stock) throws IOException {
    String url = settings.getRequiredProperty("spring.data.redis.url");
    this.stock = stock;

    Config config = new Config();
    config.setTransportMode(Epoll.isAvailable() ? TransportMode.EPOLL : TransportMode.NIO);
    config.setNettyThreads(Runtime.getRuntime().availableProcessors());
    config.setUseScriptCache(true).useSingleServer().setAddress(url);
    redisson = Redisson.create(config);

    RedisClient lettuce = RedisClient.create(url);
    buckets =
        Bucket4jLettuce.casBasedBuilder(lettuce)
            .expirationAfterWrite(
                ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(
                    Duration.ofMinutes(10)))
            .build()
            .asAsync();
    base = lettuce.connect();
    baseDigest = load("base-algorithm.lua");
    batchDigest = load("base-algorithm-batch.lua");

    // Its rate is in whole tokens a second, so a slower one is had by making a request cost more.
    for (Cap cap : Cap.ALL) {
      int seconds = (int) cap.window.toSeconds();
      stock
          .getConfig()
          .put(
              cap.name(),
              new RedisRateLimiter.Config()
                  .setReplenishRate(1)
                  .setBurstCapacity(seconds)
                  .setRequestedTokens(seconds / cap.limit));
    }
  }

  /** A decision for each key. Whatever a peer needs to set a key up is done here, off the clock. */
  List<Decision> decisions(Contender peer, Rule rule) {
    return Flux.range(0, rule.keys)
        .map(number -> peer.id(rule) + ":" + number)
        .flatMap(key ->
            switch (peer) {
              case STOCK -> Mono.just(stock(key, peer.id(rule)));
              case REDISSON -> redisson(key, rule);
              case BUCKET4J -> Mono.just(bucket4j(key, rule));
              case BASE -> Mono.just(base(key, rule));
              default -> throw new IllegalArgumentException(peer + " is not a peer");
            })
        .collectList()
        .toFuture()
        .join();
  }

  /**
   * A decision on a batch under every cap. Only the base algorithm passes it whole or not at all.
   * The others are asked for many phones at once, and give nothing back if one is refused.
   */
  Decision batch(Contender peer, List<String> phones, boolean areNew) {
    return switch (peer) {
      case STOCK -> all(phones, phone -> all(Cap.ALL, cap -> stock(cap.key(phone), cap.name())));
      case REDISSON -> all(phones, phone -> all(Cap.ALL, cap -> redisson(phone, cap, areNew)));
      case BUCKET4J -> all(phones, this::bucket4j);
      case BASE -> base(phones);
      default -> throw new IllegalArgumentException(peer + " is not a peer");
    };
  }

  private static <T> Decision all(List<T> parts, Function<T, Decision> decision) {
    return () ->
        Flux.fromIterable(parts)
            .flatMap(part -> decision.apply(part).ask())
            .reduce(true, Boolean::logicalAnd);
  }

  private String load(String script) throws IOException {
    return base.sync().scriptLoad(new ClassPathResource(script).getContentAsByteArray());
  }

  private Decision stock(String key, String route) {
    return () -> stock.isAllowed(route, key).map(RateLimiter.Response::isAllowed);
  }

  private Mono<Decision> redisson(String key, Rule rule) {
    RRateLimiter limiter = redisson.getRateLimiter(key);
    Decision decision =
        rule.maxWait.isZero()
            ? () -> Mono.fromCompletionStage(limiter.tryAcquireAsync())
            : () -> Mono.fromCompletionStage(limiter.tryAcquireAsync(rule.maxWait));
    return Mono.fromCompletionStage(
            limiter.trySetRateAsync(RateType.OVERALL, rule.limit, rule.window))
        .thenReturn(decision);
  }

  private Decision redisson(String phone, Cap cap, boolean isNew) {
    RRateLimiter limiter = redisson.getRateLimiter(cap.key(phone));
    Decision decision = () -> Mono.fromCompletionStage(limiter.tryAcquireAsync());
    return isNew
        ? () ->
            Mono.fromCompletionStage(
                    limiter.trySetRateAsync(RateType.OVERALL, cap.limit, cap.window, cap.window))
                .flatMap(_ -> decision.ask())
        : decision;
  }

  // Batching joins only the calls that go through the same proxy, so each key keeps its own.
  private Decision bucket4j(String key, Rule rule) {
    BucketConfiguration limit =
        BucketConfiguration.builder()
            .addLimit(each -> each.capacity(rule.limit).refillGreedy(rule.limit, rule.window))
            .build();
    AsyncBucketProxy bucket =
        buckets
            .builder()
            .withOptimization(Optimizations.batching())
            .build(key.getBytes(UTF_8), () -> CompletableFuture.completedFuture(limit));
    return rule.maxWait.isZero()
        ? () -> Mono.fromFuture(bucket.tryConsume(1))
        : () -> Mono.fromFuture(bucket.asScheduler().tryConsume(1, rule.maxWait, timer));
  }

  // One bucket holds all of a phone's caps.
  private Decision bucket4j(String phone) {
    AsyncBucketProxy bucket = buckets.builder().build(phone.getBytes(UTF_8), () -> caps);
    return () -> Mono.fromFuture(bucket.tryConsume(1));
  }

  private static BucketConfiguration capsInOneBucket() {
    ConfigurationBuilder bucket = BucketConfiguration.builder();
    for (Cap cap : Cap.ALL) {
      bucket.addLimit(each -> each.capacity(cap.limit).refillGreedy(cap.limit, cap.window));
    }
    return bucket.build();
  }

  private Decision base(List<String> phones) {
    return script(
        batchDigest,
        phones.stream().flatMap(phone -> Cap.ALL.stream().map(cap -> cap.key(phone))),
        Cap.ALL.stream().flatMap(cap -> Stream.of(cap.limit, cap.window.toMillis())));
  }

  private Decision script(String digest, Stream<String> keys, Stream<? extends Number> arguments) {
    String[] names = keys.toArray(String[]::new);
    String[] values = arguments.map(String::valueOf).toArray(String[]::new);
    return () ->
        Mono.fromCompletionStage(
            base.async().<Boolean>evalsha(digest, ScriptOutputType.BOOLEAN, names, values));
  }

  private Decision base(String key, Rule rule) {
    Decision attempt =
        script(baseDigest, Stream.of(key), Stream.of(rule.limit, rule.window.toMillis()));
    long polls = rule.maxWait.dividedBy(POLL);
    return polls == 0 ? attempt : () -> poll(attempt, polls);
  }

  private static Mono<Boolean> poll(Decision attempt, long pollsLeft) {
    return attempt
        .ask()
        .flatMap(passed ->
            passed || pollsLeft == 0
                ? Mono.just(passed)
                : Mono.delay(POLL).flatMap(_ -> poll(attempt, pollsLeft - 1)));
  }
}
