package dev.windowlimit.internal.count;

import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;

/** Reads a list of byte arrays as one stream. */
final class Chunks extends InputStream {

  private final List<byte[]> chunks;
  private int index;
  private int position;

  Chunks(List<byte[]> chunks) {
    this.chunks = chunks;
  }

  static byte[] join(List<byte[]> chunks) {
    int size = 0;
    for (byte[] chunk : chunks) {
      size += chunk.length;
    }
    ByteBuffer whole = ByteBuffer.allocate(size);
    chunks.forEach(whole::put);
    return whole.array();
  }

  /** Zero only at the very end, which is how gzip decides whether another member follows. */
  @Override
  public int available() {
    while (index < chunks.size() && position == chunks.get(index).length) {
      index++;
      position = 0;
    }
    return index < chunks.size() ? chunks.get(index).length - position : 0;
  }

  @Override
  public int read() {
    return available() == 0 ? -1 : chunks.get(index)[position++] & 0xFF;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    int count = Math.min(length, available());
    if (count == 0) {
      return length == 0 ? 0 : -1;
    }
    System.arraycopy(chunks.get(index), position, target, offset, count);
    position += count;
    return count;
  }
}
