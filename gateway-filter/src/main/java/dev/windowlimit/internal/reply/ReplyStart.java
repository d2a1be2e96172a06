package dev.windowlimit.internal.reply;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** A copy of the beginning of a reply's body, which is handed over once. */
public final class ReplyStart {

  /** A throttle reply is small; a larger body is judged by this much of it. */
  private static final int MOST_BYTES = 64 * 1024;

  private final Consumer<List<byte[]>> whenRead;
  private final List<byte[]> chunks = new ArrayList<>(1);
  private int size;
  private volatile boolean done;

  ReplyStart(Consumer<List<byte[]>> whenRead) {
    this.whenRead = whenRead;
  }

  /** Takes a view of the next bytes, and moves only its position. */
  public void add(ByteBuffer bytes) {
    if (done || !bytes.hasRemaining()) {
      return;
    }
    byte[] chunk = new byte[Math.min(bytes.remaining(), MOST_BYTES - size)];
    bytes.get(chunk);
    chunks.add(chunk);
    size += chunk.length;
    if (size == MOST_BYTES) {
      finish();
    }
  }

  public void finish() {
    if (!done) {
      done = true;
      whenRead.accept(chunks);
    }
  }
}
