package dev.windowlimit.internal.body;

import java.util.List;

public final class Bodies {

  private Bodies() {}

  /** A body of exactly these chunks, which counts against no budget. */
  public static Body of(List<byte[]> chunks) {
    return new Body(chunks, chunks.stream().mapToLong(chunk -> chunk.length).sum(), null);
  }
}
