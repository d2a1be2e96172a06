package dev.windowlimit.internal.permit;

import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoOperator;
import reactor.util.context.Context;

/**
 * A send whose end is reported before its subscriber hears of it. Reactor needs three operators for
 * that, which cost more than the decision does.
 */
public final class WatchedSend<T> extends MonoOperator<T, T> {

  /** Hears how a send has ended. It must not throw. */
  public interface Watcher {

    /** At the value, if there is one: a subscriber that has it may cancel, or work on for long. */
    void succeeded();

    /** The send has ended with an error, or with none if it was cancelled. */
    void brokeOff(@Nullable Throwable error);
  }

  private final Watcher watcher;

  public WatchedSend(Mono<T> send, Watcher watcher) {
    super(send);
    this.watcher = watcher;
  }

  @Override
  public void subscribe(CoreSubscriber<? super T> actual) {
    source.subscribe(new Relay<>(actual, watcher));
  }

  private static final class Relay<T> implements CoreSubscriber<T>, Subscription {
    private final CoreSubscriber<? super T> actual;
    private final Watcher watcher;

    @SuppressWarnings("NullAway.Init") // Nobody has this as a subscription before it is set.
    private Subscription upstream;

    /** A cancel from another thread may miss this, so a watcher can hear of both ends. */
    private boolean ended;

    Relay(CoreSubscriber<? super T> actual, Watcher watcher) {
      this.actual = actual;
      this.watcher = watcher;
    }

    @Override
    public Context currentContext() {
      return actual.currentContext();
    }

    @Override
    public void onSubscribe(Subscription subscription) {
      upstream = subscription;
      actual.onSubscribe(this);
    }

    @Override
    public void request(long count) {
      upstream.request(count);
    }

    @Override
    public void onNext(T value) {
      succeed();
      actual.onNext(value);
    }

    @Override
    public void onComplete() {
      succeed();
      actual.onComplete();
    }

    @Override
    public void onError(Throwable error) {
      breakOff(error);
      actual.onError(error);
    }

    @Override
    public void cancel() {
      breakOff(null);
      upstream.cancel();
    }

    private void succeed() {
      if (!ended) {
        ended = true;
        watcher.succeeded();
      }
    }

    private void breakOff(@Nullable Throwable error) {
      if (!ended) {
        ended = true;
        watcher.brokeOff(error);
      }
    }
  }
}
