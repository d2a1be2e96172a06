package dev.windowlimit.internal.redis;

import java.util.concurrent.CompletionStage;

/** Carries calls of scripts to Redis. */
@FunctionalInterface
public interface ScriptRunner {

  /** Runs the script at least once, or fails in bounded time. Never blocks. */
  CompletionStage<byte[]> run(Script script, byte[][] keys, byte[][] arguments);

  /** Asks to be told of each new connection, since it may lead to another server. */
  default void onConnect(Runnable listener) {}
}
