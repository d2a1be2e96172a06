package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Timing;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;

/** Brings one channel's work to the limiter thread: tasks in order, then a step, and its timer. */
final class Mailbox implements Executor {

  private static final Log LOG = LogFactory.getLog(Mailbox.class);

  /** A flood on one channel leaves the thread to the others now and then. */
  private static final int MOST_TASKS_IN_A_ROW = 4096;

  /** Keeps a step that always fails from taking the thread. */
  private static final long REST_AFTER_FAILURE_MICROS = 100_000;

  private static final long FAILURE_LOG_GAP_MICROS = 60_000_000;

  private final Services services;
  private final String channelId;
  private final LongSupplier step;
  private final Runnable recovery;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean awake = new AtomicBoolean();
  private Disposable timer = Disposables.disposed();
  private long timerAtMicros = Timing.NEVER;
  private long logAtMicros;

  /** The step returns the time at which it wants to run again. Recovery follows any failure. */
  Mailbox(Services services, String channelId, LongSupplier step, Runnable recovery) {
    this.services = services;
    this.channelId = channelId;
    this.step = step;
    this.recovery = recovery;
  }

  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    wake();
  }

  void wake() {
    if (!awake.get() && awake.compareAndSet(false, true)) {
      schedule(this::run, 0);
    }
  }

  private void run() {
    awake.set(false);
    try {
      for (int left = MOST_TASKS_IN_A_ROW; left > 0 && !tasks.isEmpty(); left--) {
        tasks.remove().run();
      }
      setTimer(step.getAsLong());
    } catch (Throwable failure) {
      long now = services.clock().nowMicros();
      setTimer(now + REST_AFTER_FAILURE_MICROS);
      recovery.run();
      if (now >= logAtMicros) {
        logAtMicros = now + FAILURE_LOG_GAP_MICROS;
        LOG.error(
            "The limiter failed on channel '%s'. Those who waited got 503, and it goes on."
                .formatted(channelId),
            failure);
      }
    } finally {
      if (!tasks.isEmpty()) {
        wake();
      }
    }
  }

  // A timer that is too early stays: a needless step costs less than moving it on every one.
  private void setTimer(long dueAtMicros) {
    if (dueAtMicros < timerAtMicros) {
      timer.dispose();
      timerAtMicros = dueAtMicros;
      timer = schedule(this::ring, Math.max(1, dueAtMicros - services.clock().nowMicros()));
    }
  }

  private void ring() {
    timerAtMicros = Timing.NEVER;
    run();
  }

  /** Does nothing once the application has stopped, since sends can end later still. */
  private Disposable schedule(Runnable task, long delayMicros) {
    try {
      return delayMicros == 0
          ? services.thread().schedule(task)
          : services.thread().schedule(task, delayMicros, TimeUnit.MICROSECONDS);
    } catch (RejectedExecutionException stopped) {
      return Disposables.disposed();
    }
  }
}
