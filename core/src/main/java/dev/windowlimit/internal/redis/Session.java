package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Rule;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One gateway's conversation with the script about one channel. Calls are numbered, and the next is
 * made only once the last has been answered, so a call can be sent any number of times and takes
 * effect once. Not thread-safe.
 */
public final class Session {

  /** Taken here so that the files are read at start-up, and not on the limiter's thread. */
  private final Script script = Script.WINDOW;

  private final Keys keys;
  private final String gatewayId = Long.toHexString(ThreadLocalRandom.current().nextLong());
  private final Map<String, Deque<Occupancy.Entry>> logCopies = new HashMap<>();
  private long sequence;
  private long lastSeenMicros;
  private String server = "";

  /** Starts a conversation under a new gateway id. */
  public Session(Keys keys) {
    this.keys = keys;
  }

  /** Encodes the next call. {@code now} only has to be in the right day or the one beside it. */
  public EncodedCall begin(ChannelRules rules, Call call, Instant now) {
    sequence++;
    return new EncodedCall(new CallEncoder(rules, call, this::logCopy, now));
  }

  /** The gateway keeps a copy of each shared log, so that a reply carries only the new entries. */
  private Deque<Occupancy.Entry> logCopy(Rule shared) {
    return logCopies.computeIfAbsent(shared.limit().name(), name -> new ArrayDeque<>());
  }

  /** The session's current call, until it is answered. */
  public final class EncodedCall {
    private final CallEncoder encoder;
    private boolean onlyReport;

    private EncodedCall(CallEncoder encoder) {
      this.encoder = encoder;
    }

    /** Sends the call, for the first time or again. */
    public CompletionStage<byte[]> send(ScriptRunner runner, long nowMicros) {
      byte[][] arguments =
          encoder.arguments(gatewayId, server, sequence, lastSeenMicros, nowMicros, onlyReport);
      return runner.run(script, encoder.keys(keys, onlyReport), arguments);
    }

    /**
     * Notes that Redis did not answer. From now on the call carries only its report, since nobody
     * waits for the rest. If it was carried out all the same, the reply shows what it granted.
     */
    public void failed() {
      onlyReport = true;
      // A Redis that was away before this gateway ever reached it may have just lost its history.
      if (lastSeenMicros == 0) {
        server = "unreachable";
      }
    }

    /** Reads the reply to the call as it was sent at that time. */
    public Reply read(byte[] reply, long sentAtMicros) {
      ReplyDecoder decoder = new ReplyDecoder(encoder, reply, sentAtMicros);
      server = decoder.server;
      lastSeenMicros = decoder.moment.scriptMicros();
      return decoder.reply;
    }
  }
}
