package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Keys;
import java.time.Instant;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * One gateway's conversation with the script about one channel. Calls are numbered, and the next is
 * made only once the last has been answered, so a call can be sent any number of times and takes
 * effect once. Not thread-safe.
 */
public final class Session {

  /** Taken here so that the files are read at start-up, and not on the limiter's thread. */
  private final Script script = Script.WINDOW;

  private final KeyNames names;
  private final Memory memory = new Memory();
  private long sequence;

  /** Starts a conversation under a new gateway id. */
  public Session(Keys keys) {
    this.names = new KeyNames(keys);
  }

  /** Encodes the next call. {@code now} only has to be in the right day or the one beside it. */
  public EncodedCall begin(ChannelRules rules, Call call, Instant now) {
    sequence++;
    return new EncodedCall(rules, new CallEncoder(rules, call, memory), now);
  }

  /** The session's current call, until it is answered. */
  public final class EncodedCall {
    private final ChannelRules rules;
    private final CallEncoder asked;
    private final Instant wallTime;
    private CallEncoder toSend;
    private boolean whole;

    private EncodedCall(ChannelRules rules, CallEncoder asked, Instant wallTime) {
      this.rules = rules;
      this.asked = asked;
      this.toSend = asked;
      this.wallTime = wallTime;
    }

    /** Sends the call, for the first time or again. */
    public CompletionStage<byte[]> send(ScriptRunner runner, long nowMicros) {
      var encoded = toSend.encode(names, sequence, nowMicros, wallTime, whole);
      return runner.run(script, encoded.keys(), encoded.arguments());
    }

    /**
     * Notes that Redis did not answer. From now on the call carries only its report, since nobody
     * waits for the rest. If it was carried out all the same, the reply shows what it granted.
     */
    public void failed() {
      toSend = new CallEncoder(rules, asked.call.onlyReport(), memory);
      // A Redis that was away before this gateway ever reached it may have just lost its history.
      if (memory.lastSeenMicros == 0) {
        memory.server = "unreachable";
      }
    }

    /**
     * Reads the reply to the call as it was sent at that time. Gives nothing if the script needs
     * more, which it gets when the call is sent again.
     */
    public @Nullable Reply read(byte[] reply, long sentAtMicros) {
      if (!whole && ReplyDecoder.asksForMore(reply)) {
        whole = true;
        return null;
      }
      memory.keepCopiesOf(rules.shared());
      return new ReplyDecoder(asked, toSend.rules.all(), reply, sentAtMicros).reply;
    }
  }
}
