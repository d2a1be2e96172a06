package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.policy.Priority;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Stands for a gateway, but says only what the test tells it to. Times count from START. */
final class Caller {

  static final Instant START = Instant.parse("2027-01-04T00:00:00Z");
  static final long START_MICROS = START.toEpochMilli() * 1000;

  // These go into every call.
  Amount held = Amount.ZERO;
  Amount prefetched = Amount.ZERO;
  Amount wanted = Amount.ZERO;
  List<Long> openGrants = List.of();
  Call.Replies replies = new Call.Replies(0, 0, 0);
  QueueSummary queue;

  private final Session session;
  private final ChannelRules rules;
  private List<Call.Ask> asks = new ArrayList<>();
  private List<Call.Correction> corrections = new ArrayList<>();
  private Amount sent = Amount.ZERO;
  private Call.Command command = Call.Command.NONE;
  private Session.EncodedCall last;

  Caller(Keys keys, ChannelRules rules) {
    this.session = new Session(keys);
    this.rules = rules;
  }

  Caller ask(long messages, PerWindow... windows) {
    return ask(Priority.NORMAL, false, messages, windows);
  }

  Caller ask(Priority priority, boolean waits, long messages, PerWindow... windows) {
    asks.add(
        new Call.Ask(priority, 0, messages, List.of(windows), true, waits, false, false, 0, 0));
    return this;
  }

  Caller sent(long messages) {
    sent = Amount.ofRequest(messages);
    return this;
  }

  Caller correct(PerWindow window, long grant, boolean wentOut) {
    corrections.add(new Call.Correction(window, grant, wentOut));
    return this;
  }

  Caller command(boolean resume, long pauseUntilMicros, boolean reset) {
    command = new Call.Command(resume, pauseUntilMicros, reset);
    return this;
  }

  /** Makes one call of all that was said since the last. */
  Reply callAt(long micros) {
    Call.Report report =
        new Call.Report(
            sent, held, prefetched, corrections, openGrants, replies, replies.fastestMicros(), 0);
    last = session.begin(rules, new Call(micros, report, asks, queue, wanted, command), START);
    asks = new ArrayList<>();
    corrections = new ArrayList<>();
    sent = Amount.ZERO;
    command = Call.Command.NONE;
    return sendAt(micros);
  }

  /** Makes the call, and tells which of its asks were granted. */
  List<Boolean> verdictsAt(long micros) {
    return callAt(micros).verdicts().stream().map(Reply.Verdict::granted).toList();
  }

  /** Sends the last call again, as when its reply was lost. */
  Reply repeatAt(long micros) {
    last.failed();
    return sendAt(micros);
  }

  private Reply sendAt(long micros) {
    ScriptRunner redis =
        (script, keys, arguments) ->
            CompletableFuture.completedFuture(
                SuppliedTimeRedis.run(script, keys, arguments, START_MICROS + micros));
    Reply reply = last.read(last.send(redis, micros).toCompletableFuture().join(), micros);
    return reply != null ? reply : sendAt(micros);
  }
}
