package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.queue.Backlog;
import dev.windowlimit.internal.queue.Entrant;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.scheduler.Scheduler;

/**
 * One channel's work that would hold up an event loop: counting large bodies and digesting many
 * recipients. Channels take turns on the pool. A request waits here as it came, so one that is
 * refused has cost next to nothing. Any thread may add a chore, and only the pool's take the lock.
 */
final class Chores {

  /** After so long, a thread goes to the other channels. */
  private static final long SLICE_MICROS = 5_000;

  private static final ScopedValue<Boolean> IN_TURN = ScopedValue.newInstance();

  private final Scheduler pool;
  private final LimiterClock clock;
  private final Supplier<ChannelSnapshot> worker;
  private final IntSupplier maxQueued;
  private final Queue<Chore> added = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean awake = new AtomicBoolean();
  private final AtomicInteger waiting = new AtomicInteger();
  private final AtomicInteger running = new AtomicInteger();
  private final Backlog<Chore> backlog =
      new Backlog<>(
          Comparator.<Chore, Priority>comparing(Chore::priority)
              .thenComparingLong(c -> c.round)
              .thenComparingLong(c -> c.place),
          Backlog.GRACE_MICROS);
  private long places;

  /** Routes take turns: each chore is in the round after its route's last one. */
  private final Map<String, Long> lastRounds = new HashMap<>();

  private long round;
  private long callsAtTurn;

  Chores(Services services, Supplier<ChannelSnapshot> worker, IntSupplier maxQueued) {
    this.pool = services.pool();
    this.clock = services.clock();
    this.worker = worker;
    this.maxQueued = maxQueued;
  }

  /** Whether this thread is doing a chore, and so may go on with that request's costly work. */
  static boolean isInTurn() {
    return IN_TURN.isBound();
  }

  /** Emits on the pool, where the subscriber does its work, or fails with a RefusedException. */
  Mono<Arrival> turnOf(Arrival arrival, Runnable whenAbandoned) {
    return Mono.create(sink -> {
      Chore chore = new Chore(arrival, sink, waiting);
      sink.onCancel(() -> {
        if (chore.end()) {
          whenAbandoned.run();
        }
      });
      added.add(chore);
      wake();
    });
  }

  int waiting() {
    return waiting.get();
  }

  void wake() {
    if (!awake.get() && awake.compareAndSet(false, true)) {
      try {
        pool.schedule(this::work);
      } catch (RejectedExecutionException stopped) {
        // The application has stopped, and still owes these requests their answer.
        work();
      }
    }
  }

  private void work() {
    awake.set(false);
    long sliceEnd = clock.nowMicros() + SLICE_MICROS;
    boolean more = true;
    try {
      do {
        more = doNext();
      } while (more && clock.nowMicros() < sliceEnd);
    } finally {
      if (more) {
        wake();
      }
    }
  }

  private boolean doNext() {
    List<Runnable> afterwards = new ArrayList<>();
    Chore next = take(afterwards);
    try {
      afterwards.forEach(Runnable::run);
      if (next != null) {
        ScopedValue.where(IN_TURN, true).run(next::start);
      }
    } finally {
      running.addAndGet(next == null ? 0 : -1);
    }
    return next != null;
  }

  /** Leaves to {@code afterwards} what must not run under the lock. */
  private synchronized @Nullable Chore take(List<Runnable> afterwards) {
    for (Chore chore; (chore = added.poll()) != null; ) {
      chore.place = places++;
      chore.round = Math.max(round, lastRounds.getOrDefault(chore.sender.name(), 0L) + 1);
      lastRounds.put(chore.sender.name(), chore.round);
      backlog.add(chore);
    }
    Chore first = backlog.first();
    if (first == null) {
      lastRounds.clear();
    }
    if (first == null || !hasThreadFor(first)) {
      return null;
    }
    ChannelSnapshot calls = worker.get();
    Chore next = calls.holdsBack(first) ? null : backlog.take();
    // While all are held back, a turn is a call. Otherwise one slow call would pass for overload.
    if (next == null && calls.calls() == callsAtTurn) {
      return null;
    }
    callsAtTurn = calls.calls();
    backlog.turn(
        clock.nowMicros(),
        maxQueued.getAsInt(),
        calls.queued(),
        (late, refusal) -> afterwards.add(() -> late.refuse(refusal)));
    if (next != null) {
      round = Math.max(round, next.round);
      running.incrementAndGet();
      Chore following = backlog.first();
      if (following != null && hasThreadFor(following)) {
        afterwards.add(this::wake);
      }
    }
    return next;
  }

  /** The last thread is left to the other channels and to urgent requests. */
  private boolean hasThreadFor(Chore chore) {
    return running.get() < CountingPool.THREADS - (chore.priority() == Priority.HIGH ? 0 : 1);
  }

  private static final class Chore extends Entrant {
    private final Arrival arrival;
    private final MonoSink<Arrival> sink;
    private final AtomicInteger waiting;
    private final AtomicBoolean ended = new AtomicBoolean();
    private long round;
    private long place;

    Chore(Arrival arrival, MonoSink<Arrival> sink, AtomicInteger waiting) {
      super(arrival.sender(), arrival.atMicros(), 0);
      this.arrival = arrival;
      this.sink = sink;
      this.waiting = waiting;
      waiting.incrementAndGet();
    }

    /** Its turn, a refusal and its caller's leaving race for this. */
    boolean end() {
      boolean first = ended.compareAndSet(false, true);
      if (first) {
        waiting.decrementAndGet();
      }
      return first;
    }

    void start() {
      if (end()) {
        sink.success(arrival);
      }
    }

    void refuse(Refusal refusal) {
      if (end()) {
        sink.error(new RefusedException(refusal));
      }
    }

    @Override
    protected boolean isGone() {
      return ended.get();
    }
  }
}
