package dev.windowlimit.benchmark.gateway;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;

/**
 * A closed loop of decisions. Each caller belongs to one event loop, as a connection does, and each
 * decision starts as a new task there. So every limiter is asked from the same threads, and one
 * that answers at once can neither grow the stack nor keep other callers from their turn.
 */
final class Callers {
  private static final EventLoopGroup THREADS =
      new MultiThreadIoEventLoopGroup(
          Runtime.getRuntime().availableProcessors(),
          new DefaultThreadFactory("caller", true),
          NioIoHandler.newFactory());

  private final List<Decision> decisions;
  private final List<Caller> callers;
  private final Loop loop;

  Callers(List<Decision> decisions, int count) {
    this.decisions = decisions;
    this.callers = Stream.generate(Caller::new).limit(count).toList();
    this.loop = new Loop(count);
    callers.forEach(Caller::next);
  }

  /** Makes each decision once, with at most this many open. */
  static Tally once(List<Decision> decisions, int atATime) {
    Loop loop = new Loop(0);
    Flux.fromIterable(decisions)
        .flatMap(
            each -> each.ask().doOnNext(loop::count).doOnError(loop::fail).onErrorComplete(),
            atATime)
        .blockLast();
    return loop.stop(Duration.ZERO);
  }

  Tally stop(Duration patience) {
    Tally tally = loop.stop(patience);
    callers.forEach(caller -> caller.thread.execute(caller::hangUp));
    return tally;
  }

  private final class Caller implements Runnable, CoreSubscriber<Boolean> {
    private final Executor thread = THREADS.next();
    private @Nullable Subscription open;

    void next() {
      thread.execute(this);
    }

    void hangUp() {
      if (open != null) {
        open.cancel();
      }
    }

    @Override
    public void run() {
      open = null;
      if (loop.goOn(true)) {
        decisions.get(ThreadLocalRandom.current().nextInt(decisions.size())).ask().subscribe(this);
      }
    }

    @Override
    public void onSubscribe(Subscription subscription) {
      open = subscription;
      subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(Boolean passed) {
      loop.count(passed);
    }

    @Override
    public void onError(Throwable error) {
      loop.fail(error);
      next();
    }

    @Override
    public void onComplete() {
      next();
    }
  }
}
