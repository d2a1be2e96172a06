package dev.windowlimit.internal.lifecycle;

import java.util.function.Supplier;
import org.springframework.context.SmartLifecycle;
import reactor.core.publisher.Mono;

/** Work that has its place in the order in which Spring starts and stops the application. */
public final class LifecycleStep implements SmartLifecycle {

  // Boot's constants for these two are in different packages in 3.5 and 4.
  private static final int GRACEFUL_SHUTDOWN_PHASE = DEFAULT_PHASE - 1024;
  private static final int SERVER_PHASE = GRACEFUL_SHUTDOWN_PHASE - 1024;

  /**
   * Starts before listener containers, servers and executors, and stops after them. A consumer that
   * was refused while its container still ran would use up its retries, and drop the message.
   * Stopping later would hang a bean that joins its waiting threads as it is destroyed.
   */
  public static final int AROUND_SENDERS = -1;

  /** Starts before the port opens. */
  public static final int BEFORE_SERVER = SERVER_PHASE - 1;

  /** Stops before the server begins to wait for its requests, which include the queued ones. */
  public static final int BEFORE_GRACEFUL_SHUTDOWN = GRACEFUL_SHUTDOWN_PHASE + 1;

  private final int phase;
  private final Runnable start;
  private final Supplier<Mono<Void>> stop;
  private volatile boolean running;

  public LifecycleStep(int phase, Runnable start, Supplier<Mono<Void>> stop) {
    this.phase = phase;
    this.start = start;
    this.stop = stop;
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
