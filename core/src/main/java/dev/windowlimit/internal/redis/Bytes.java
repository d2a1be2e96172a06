package dev.windowlimit.internal.redis;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** Builds one of the script's packed arguments. */
final class Bytes {

  private ByteBuffer buffer = ByteBuffer.allocate(128);

  /** A whole number, as the double that Lua computes with. */
  Bytes number(long value) {
    return fraction((double) value);
  }

  Bytes fraction(double value) {
    room().putDouble(value);
    return this;
  }

  Bytes count(int value) {
    room().putInt(value);
    return this;
  }

  Bytes small(int value) {
    room().put((byte) value);
    return this;
  }

  Bytes flag(boolean value) {
    return small(value ? 1 : 0);
  }

  byte[] toArray() {
    return Arrays.copyOf(buffer.array(), buffer.position());
  }

  private ByteBuffer room() {
    if (buffer.remaining() < Double.BYTES) {
      buffer = ByteBuffer.allocate(buffer.capacity() * 4).put(buffer.flip());
    }
    return buffer;
  }

  static long readNumber(ByteBuffer in) {
    return (long) Math.ceil(in.getDouble());
  }

  /** Reads a string that has its length in front. */
  static ByteBuffer readString(ByteBuffer in) {
    int length = in.getInt();
    ByteBuffer string = in.slice(in.position(), length);
    in.position(in.position() + length);
    return string;
  }
}
