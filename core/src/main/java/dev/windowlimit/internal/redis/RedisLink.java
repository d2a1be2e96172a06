package dev.windowlimit.internal.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.ScriptOutputType;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import reactor.core.Disposables;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * The limiter's connection to Redis. A call is answered, or fails, within the timeout; until then
 * it is sent again after each error, which is safe because the script carries a call out once.
 *
 * <p>The timeout is counted in ticks of a timer, not read from a clock. While this process or its
 * I/O threads stand still no tick passes, so its own stall is not taken for a failure of Redis.
 */
public final class RedisLink implements ScriptRunner, AutoCloseable {

  private static final Log LOG = LogFactory.getLog(RedisLink.class);

  private static final int TICKS = 10;

  /** A call with thousands of recipients keeps a healthy Redis busy for a while. */
  private static final int BYTES_PER_EXTRA_TICK = 8_000;

  private static final long RECONNECT_DELAY_MILLIS = 200;
  private static final long LONGEST_CONNECT_MILLIS = 10_000;

  /** A cold JVM can use up a connection's timeout by loading classes. */
  private static final int FIRST_ATTEMPTS = 3;

  /** A silent connection that cannot be replaced would hold every retry until it ends. */
  private static final int MAX_OVERDUE = 256;

  private final LettuceConnectionFactory application;
  private final Duration timeout;
  private final Scheduler timer = blockingThread("window-limit-timeout");
  private final Scheduler connecting = blockingThread("window-limit-connect");
  private final Set<Pending> pending = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean reconnecting = new AtomicBoolean(true);
  private final CompletableFuture<@Nullable Void> firstAttempt = new CompletableFuture<>();
  private final AtomicBoolean started = new AtomicBoolean();
  private final SettingsCheck settings = new SettingsCheck();

  private volatile Runnable connectListener = () -> {};
  private volatile @Nullable Connector connector;
  private volatile Connector.@Nullable Connection connection;
  private volatile @Nullable Throwable connectFailure;

  private volatile boolean closed;
  private volatile long lastConnectNanos;

  /** Takes the server, credentials and TLS settings from the application's connection factory. */
  public RedisLink(LettuceConnectionFactory application, Duration timeout) {
    this.application = application;
    this.timeout = timeout;
  }

  /** Begins to connect, in the background. Calls wait for the outcome of that first attempt. */
  public void start() {
    if (started.compareAndSet(false, true)) {
      connecting.schedule(this::connect);
      timer.schedule(this::tick);
    }
  }

  /** Blocks until the first attempt to connect has ended, one way or the other. */
  public void awaitFirstAttempt() {
    firstAttempt.join();
  }

  @Override
  public void onConnect(Runnable listener) {
    connectListener = listener;
  }

  @Override
  public CompletionStage<byte[]> run(Script script, byte[][] keys, byte[][] arguments) {
    Pending call = new Pending(script, keys, arguments);
    // The count begins after the send, which on a cold JVM takes its time.
    call.send();
    pending.add(call);
    if (closed) {
      call.failAsClosed();
    }
    return call.reply.whenComplete((bytes, error) -> pending.remove(call));
  }

  @Override
  public void close() {
    closed = true;
    timer.dispose();
    connecting.dispose();
    firstAttempt.complete(null);
    pending.forEach(Pending::failAsClosed);
    // Left to the client, a Cluster's connections are closed twice, with a warning for each.
    Optional.ofNullable(connection).ifPresent(last -> last.handle().close());
    Optional.ofNullable(connector).ifPresent(Connector::close);
  }

  private static Scheduler blockingThread(String name) {
    return Schedulers.newBoundedElastic(1, Integer.MAX_VALUE, name, 60, true);
  }

  private void tick() {
    try {
      if (firstAttempt.isDone() && !pending.isEmpty()) {
        Optional.ofNullable(connector).ifPresent(open -> guarded(open::awaitIo));
        pending.forEach(call -> guarded(call::tick));
      }
    } finally {
      if (!closed) {
        timer.schedule(this::tick, timeout.toNanos() / TICKS, NANOSECONDS);
      }
    }
  }

  /** Runs a step whose failure must not keep the steps after it from running. */
  private void guarded(Runnable step) {
    try {
      step.run();
    } catch (Throwable e) {
      if (!closed) {
        LOG.error("The link to Redis met an unexpected failure, and carries on.", e);
      }
    }
  }

  /** Replaces the connection. The old one serves until then: a Cluster's other shards are fine. */
  private void reconnect() {
    if (!closed && reconnecting.compareAndSet(false, true)) {
      long sinceLast = NANOSECONDS.toMillis(System.nanoTime() - lastConnectNanos);
      long delay = Math.max(0, RECONNECT_DELAY_MILLIS - sinceLast);
      try {
        connecting.schedule(this::connect, delay, MILLISECONDS);
      } catch (Throwable e) {
        // No thread could be started. The next call that fails asks again.
        connectFailure = e;
        reconnecting.set(false);
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void connect() {
    Connector.Connection old = connection;
    Connector.Connection opened = null;
    int attempts = firstAttempt.isDone() ? 1 : FIRST_ATTEMPTS;
    for (int i = 0; i < attempts && opened == null && !closed; i++) {
      opened = tryConnect();
    }
    // A Redis that takes no new clients may still serve those that it has.
    boolean keepsOld = opened == null && old != null && old.handle().isOpen();
    if (!keepsOld) {
      connection = opened;
    }
    lastConnectNanos = System.nanoTime();
    reconnecting.set(false);
    firstAttempt.complete(null);
    if (old != null && !keepsOld) {
      // Its calls get time to be answered. Nobody awaits the close: its I/O thread may be dead.
      guarded(() -> connecting.schedule(old.handle()::closeAsync, timeout.toNanos(), NANOSECONDS));
    }
    if (opened == null) {
      reconnect();
    } else {
      pending.forEach(Pending::send);
      guarded(connectListener);
      checkSettings(opened);
    }
  }

  private void checkSettings(Connector.Connection opened) {
    Optional.ofNullable(connector)
        .ifPresent(open -> guarded(() -> open.forEachPrimary(opened, settings::inspect)));
  }

  private Connector.@Nullable Connection tryConnect() {
    var watchdog = Disposables.swap();
    try {
      // Lettuce waits for ever if an I/O thread ends while it connects or shuts down.
      Runnable giveUp = Thread.currentThread()::interrupt;
      watchdog.update(timer.schedule(giveUp, LONGEST_CONNECT_MILLIS, MILLISECONDS));
      Connector open = connector;
      if (open != null && open.isBroken()) {
        connector = null;
        open.close();
        open = null;
      }
      if (open == null) {
        open = new Connector(application, this::reconnect);
        connector = open;
        if (closed) {
          open.close();
        }
      }
      Connector.Connection opened = open.connect();
      connectFailure = null;
      return opened;
    } catch (Throwable e) {
      connectFailure = e;
      return null;
    } finally {
      watchdog.dispose();
      Thread.interrupted();
    }
  }

  private final class Pending {
    private final Script script;
    private final byte[][] keys;
    private final byte[][] arguments;
    private final CompletableFuture<byte[]> reply = new CompletableFuture<>();
    private final AtomicReference<Connector.@Nullable Connection> awaitedOn =
        new AtomicReference<>();
    private volatile @Nullable Throwable lastError;
    private int ticks;

    Pending(Script script, byte[][] keys, byte[][] arguments) {
      this.script = script;
      this.keys = keys;
      this.arguments = arguments;
    }

    void send() {
      Connector.Connection current = connection;
      if (current != null
          && !reply.isDone()
          && current.overdue().size() < MAX_OVERDUE
          && awaitedOn.compareAndSet(null, current)) {
        send(current, false);
      }
    }

    private void send(Connector.Connection to, boolean withText) {
      try {
        CompletionStage<byte[]> sent =
            withText
                ? to.commands().eval(script.text, ScriptOutputType.VALUE, keys, arguments)
                : to.commands().evalsha(script.digest, ScriptOutputType.VALUE, keys, arguments);
        sent.whenComplete((bytes, error) -> received(to, bytes, named(error, withText)));
      } catch (Throwable e) {
        received(to, null, e);
      }
    }

    /** Few of Redis's errors say which command they are about. */
    private @Nullable Throwable named(@Nullable Throwable e, boolean withText) {
      return e instanceof RedisCommandExecutionException && !(e instanceof RedisNoScriptException)
          ? ErrorReply.to(withText ? "EVAL" : "EVALSHA", script, e)
          : e;
    }

    private void received(
        Connector.Connection from, byte @Nullable [] bytes, @Nullable Throwable e) {
      if (e instanceof RedisNoScriptException) {
        send(from, true);
        return;
      }
      if (e == null) {
        reply.complete(bytes);
      } else {
        lastError = e;
      }
      awaitedOn.set(null);
      from.overdue().remove(this);
      if (e != null && !(e instanceof RedisCommandExecutionException) && from.equals(connection)) {
        reconnect();
      }
    }

    void tick() {
      ticks++;
      if (ticks >= TICKS + (size(keys) + size(arguments)) / BYTES_PER_EXTRA_TICK) {
        Connector.Connection silent = awaitedOn.get();
        reply.completeExceptionally(cause(silent != null));
        if (silent != null) {
          silent.overdue().add(this);
          // The answer may have come just now.
          if (awaitedOn.get() == null) {
            silent.overdue().remove(this);
          }
        }
        // The server may be a former primary, or the path to it dead.
        reconnect();
      } else if (Integer.bitCount(ticks) == 1) {
        send();
      }
    }

    /** A failure to connect is the cause only if the call had no open connection to go by. */
    private Throwable cause(boolean awaited) {
      Connector.Connection current = connection;
      Throwable notConnected = connectFailure;
      if (notConnected != null && (current == null || !current.handle().isOpen())) {
        return notConnected;
      }
      Throwable last = lastError;
      if (last != null && (!awaited || last instanceof RedisCommandExecutionException)) {
        return last;
      }
      return new TimeoutException("No answer in " + timeout.toMillis() * ticks / TICKS + " ms");
    }

    private static int size(byte[][] parts) {
      return Stream.of(parts).mapToInt(part -> part.length).sum();
    }

    void failAsClosed() {
      reply.completeExceptionally(new IllegalStateException("The limiter is closed"));
    }
  }
}
