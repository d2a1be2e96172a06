package dev.windowlimit.admission;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import reactor.core.Disposable;
import reactor.core.Disposables;

/** Brings one channel's work to the loop: posted tasks in order, then a step, and its timer. */
final class Mailbox {

  /** A flood on one channel leaves the loop to the others now and then. */
  private static final int MOST_TASKS_IN_A_ROW = 4096;

  /** Keeps a step that always fails from taking the loop. */
  private static final long REST_AFTER_FAILURE = 100 * Loop.MILLISECOND;

  private final Loop loop;
  private final LongSupplier step;
  private final Consumer<Throwable> recovery;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean awake = new AtomicBoolean();
  private Disposable timer = Disposables.disposed();
  private long timerAt = Loop.NEVER;

  /** The step returns the time at which it wants to run again. Recovery follows any failure. */
  Mailbox(Loop loop, LongSupplier step, Consumer<Throwable> recovery) {
    this.loop = loop;
    this.step = step;
    this.recovery = recovery;
  }

  void post(Runnable task) {
    tasks.add(task);
    wake();
  }

  void wake() {
    if (!awake.get() && awake.compareAndSet(false, true)) {
      loop.after(0, this::run);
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
      setTimer(loop.now() + REST_AFTER_FAILURE);
      recovery.accept(failure);
    } finally {
      if (!tasks.isEmpty()) {
        wake();
      }
    }
  }

  // A timer that is too early stays: a needless step costs less than moving it on every one.
  private void setTimer(long dueAt) {
    if (dueAt < timerAt) {
      timer.dispose();
      timerAt = dueAt;
      timer =
          loop.after(
              Math.max(1, dueAt - loop.now()),
              () -> {
                timerAt = Loop.NEVER;
                run();
              });
    }
  }
}
