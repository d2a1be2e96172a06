package dev.windowlimit.internal.engine;

import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * The threads that count large requests. One for each core bounds the memory of inflated bodies,
 * which Reactor's elastic pool would not; its parallel pool runs timers that must not be late.
 */
public final class CountingPool {

  static final int THREADS = Math.max(2, Runtime.getRuntime().availableProcessors());

  private CountingPool() {}

  /** The threads are started ahead and the queue has no lock, so no event loop blocks on it. */
  public static Scheduler start() {
    ThreadFactory threads = Thread.ofPlatform().name("window-limit-count-", 1).daemon().factory();
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            THREADS, THREADS, 0, TimeUnit.SECONDS, new LinkedTransferQueue<>(), threads);
    pool.prestartAllCoreThreads();
    return Schedulers.fromExecutorService(pool);
  }
}
