package dev.windowlimit.internal.body;

import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import reactor.core.Disposable;
import reactor.core.scheduler.Schedulers;
import reactor.netty.Connection;

/**
 * One body on its way in. It ends once: whole, failed or abandoned.
 *
 * <p>Data, the deadline and a cancel may come on different threads. The lock guards only the state;
 * the callbacks run outside it.
 */
final class Upload {

  private final BodyCopy copy;
  private final Duration timeout;
  private final Consumer<Body> whenWhole;
  private final Consumer<Throwable> whenFailed;
  private volatile boolean ended;
  private @Nullable Disposable deadline;
  private @Nullable Body body;

  Upload(
      BodyCopy copy, Duration timeout, Consumer<Body> whenWhole, Consumer<Throwable> whenFailed) {
    this.copy = copy;
    this.timeout = timeout;
    this.whenWhole = whenWhole;
    this.whenFailed = whenFailed;
  }

  /** Sets the deadline, unless the body turns out to be there already. */
  void startClock(ServerHttpRequest request) {
    if (ended) {
      return;
    }
    Connection connection = Connections.of(request);
    if (connection == null) {
      keep(Schedulers.parallel().schedule(this::expire, timeout.toNanos(), TimeUnit.NANOSECONDS));
      return;
    }
    // Filters run as soon as the headers are decoded. The rest of that read comes before any task,
    // so a body that arrived with its headers is whole by then and never needs a timer.
    ScheduledExecutorService loop = connection.channel().eventLoop();
    loop.execute(() -> {
      if (!ended) {
        Future<?> timer = loop.schedule(this::expire, timeout.toNanos(), TimeUnit.NANOSECONDS);
        keep(() -> timer.cancel(false));
      }
    });
  }

  /** Copies the buffer, which stays the caller's. */
  void add(DataBuffer buffer) {
    try {
      synchronized (this) {
        if (!ended) {
          copy.add(buffer);
        }
      }
    } catch (RefusedException refused) {
      fail(refused);
    }
  }

  void finish() {
    Body whole;
    synchronized (this) {
      if (!end()) {
        return;
      }
      whole = copy.finish();
      body = whole;
    }
    whenWhole.accept(whole);
  }

  void fail(Throwable cause) {
    if (discard()) {
      whenFailed.accept(cause);
    }
  }

  /** Drops a body that is not whole yet, and says whether it did. */
  synchronized boolean discard() {
    boolean unfinished = end();
    if (unfinished) {
      copy.discard();
    }
    return unfinished;
  }

  /** Drops the body even if it became whole this instant: nobody is left to take it. */
  synchronized void abandon() {
    if (!discard() && body != null) {
      body.release();
    }
  }

  private void expire() {
    fail(
        new RefusedException(
            Reason.TOO_SLOW, "The body did not arrive within " + timeout.toMillis() + " ms."));
  }

  private synchronized void keep(Disposable timer) {
    if (ended) {
      timer.dispose();
    } else {
      deadline = timer;
    }
  }

  private boolean end() {
    if (ended) {
      return false;
    }
    ended = true;
    if (deadline != null) {
      deadline.dispose();
    }
    return true;
  }
}
