package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.redis.Call;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Pauses, resets and readings that ride on a channel's next call. Limiter thread. */
final class Commands {

  private final List<CompletableFuture<ChannelStatus>> forNextCall = new ArrayList<>();
  private final List<CompletableFuture<ChannelStatus>> inCall = new ArrayList<>();
  private Call.Command next = Call.Command.NONE;

  void add(Call.Command command, CompletableFuture<ChannelStatus> outcome) {
    next = next.then(command);
    forNextCall.add(outcome);
  }

  Call.Command next() {
    return next;
  }

  boolean needCall(long now) {
    return !forNextCall.isEmpty() || next.pauseUntilMicros() > now;
  }

  void sent() {
    next = Call.Command.NONE;
    inCall.addAll(forNextCall);
    forNextCall.clear();
  }

  void answer(Supplier<ChannelStatus> status) {
    inCall.forEach(outcome -> outcome.complete(status.get()));
    inCall.clear();
  }

  void fail(Refusal cause) {
    next = next.onlyPause();
    for (var outcomes : List.of(inCall, forNextCall)) {
      outcomes.forEach(outcome -> outcome.completeExceptionally(new RefusedException(cause)));
      outcomes.clear();
    }
  }
}
