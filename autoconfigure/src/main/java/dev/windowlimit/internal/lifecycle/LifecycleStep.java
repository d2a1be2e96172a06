package dev.windowlimit.internal.lifecycle;

import dev.windowlimit.internal.engine.ChannelRegistry;
import dev.windowlimit.internal.redis.RedisLink;
import java.util.function.Supplier;
import org.springframework.context.SmartLifecycle;
import reactor.core.publisher.Mono;

/** Work that has its place in the order in which Spring starts and stops the application. */
public final class LifecycleStep implements SmartLifecycle {

  // Boot's constants for these two are in different packages in 3.5 and 4.
  private static final int GRACEFUL_SHUTDOWN_PHASE = DEFAULT_PHASE - 1024;
  private static final int SERVER_PHASE = GRACEFUL_SHUTDOWN_PHASE - 1024;

  private final int phase;
  private final Runnable start;
  private final Supplier<Mono<Void>> stop;
  private volatile boolean running;

  private LifecycleStep(int phase, Runnable start, Supplier<Mono<Void>> stop) {
    this.phase = phase;
    this.start = start;
    this.stop = stop;
  }

  /**
   * Starts before listener containers, servers and executors, and stops after them. A consumer that
   * was refused while its container still ran would use up its retries, and drop the message.
   */
  public static LifecycleStep aroundSenders(ChannelRegistry registry, RedisLink link) {
    Runnable start =
        () -> {
          registry.reopen();
          link.awaitFirstAttempt();
        };
    return new LifecycleStep(-1, start, registry::drain);
  }

  /** Starts before the port opens. */
  public static LifecycleStep beforeServer(Runnable start) {
    return new LifecycleStep(SERVER_PHASE - 1, start, Mono::empty);
  }

  /** Stops before the server begins to wait for its requests, which include the queued ones. */
  public static LifecycleStep beforeGracefulShutdown(Supplier<Mono<Void>> stop) {
    return new LifecycleStep(GRACEFUL_SHUTDOWN_PHASE + 1, () -> {}, stop);
  }

  @Override
  public void start() {
    start.run();
    running = true;
  }

  @Override
  public void stop() {
    running = false;
    stop.get().block();
  }

  /** Does not block, so that Spring's timeout for a shutdown phase applies. */
  @Override
  public void stop(Runnable done) {
    running = false;
    stop.get().doFinally(signal -> done.run()).subscribe();
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  @Override
  public int getPhase() {
    return phase;
  }
}
