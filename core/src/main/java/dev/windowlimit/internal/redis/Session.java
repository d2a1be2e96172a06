package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Rule;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One gateway's conversation with the script about one channel. Calls are numbered, and the next is
 * made only once the last has been answered, so a call can be sent any number of times and takes
 * effect once. Not thread-safe.
 */
public final class Session {

  /** Taken here so that the file is read at start-up, and not on the limiter's thread. */
  private final Script script = Script.WINDOW;

  private final Keys keys;
  private final byte[] gatewayId;
  private final Map<String, LogCopy> copies = new HashMap<>();
  private long sequence;
  private long lastSeen;
  private String server = "";

  /** Starts a conversation under a new gateway id. */
  public Session(Keys keys) {
    this.keys = keys;
    this.gatewayId = Long.toHexString(ThreadLocalRandom.current().nextLong()).getBytes(US_ASCII);
  }

  /** Encodes the next call. {@code now} only has to be in the right day or the one beside it. */
  public Exchange begin(ChannelRules rules, Call call, Instant now) {
    sequence++;
    return new Exchange(this, rules, call, now);
  }

  Script script() {
    return script;
  }

  Keys keys() {
    return keys;
  }

  byte[] gatewayId() {
    return gatewayId;
  }

  LogCopy copyOf(Rule shared) {
    return copies.computeIfAbsent(shared.limit().name(), name -> new LogCopy());
  }

  byte[] knownServer() {
    return server.getBytes(US_ASCII);
  }

  byte[] header(ChannelRules rules, Call call, Call.Command command, long now) {
    Bytes out = new Bytes().number(sequence).number(lastSeen).number(rules.shared().size());
    out.number(rules.longestSpanMicros()).number(rules.recoveryMicros());
    out.number(Math.max(0, command.pauseUntilMicros() - now));
    out.number(command.resume() ? 1 : 0).number(command.reset() ? 1 : 0);
    Call.Report report = call.report();
    for (Amount amount :
        new Amount[] {report.sent(), report.held(), report.prefetched(), call.wantedPrefetch()}) {
      out.number(amount.messages()).number(amount.requests());
    }
    Call.Replies replies = report.replies();
    out.number(rules.shortestWindowMicros()).number(report.lag());
    out.number(replies.count()).number(replies.took()).number(replies.fastest());
    return out.toArray();
  }

  void answered(String byServer, long scriptTime) {
    server = byServer;
    lastSeen = scriptTime;
  }

  /** A Redis that was away before this gateway ever reached it may have just lost its history. */
  void failed() {
    if (lastSeen == 0) {
      server = "unreachable";
    }
  }
}
