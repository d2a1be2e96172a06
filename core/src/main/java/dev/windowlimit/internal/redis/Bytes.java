package dev.windowlimit.internal.redis;

import dev.windowlimit.internal.model.Amount;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * One argument of the script as it is written, in the kinds of field that docs/formats.md names.
 */
final class Bytes {

  private ByteBuffer out;

  Bytes(int expected) {
    out = ByteBuffer.allocate(expected);
  }

  /** Lua computes with doubles, so whole numbers travel as such. */
  Bytes number(long whole) {
    return fraction((double) whole);
  }

  Bytes fraction(double number) {
    room(Double.BYTES).putDouble(number);
    return this;
  }

  Bytes amount(Amount amount) {
    return number(amount.messages()).number(amount.requests());
  }

  Bytes count(int count) {
    room(Integer.BYTES).putInt(count);
    return this;
  }

  Bytes small(int count) {
    room(Short.BYTES).putShort((short) count);
    return this;
  }

  Bytes bits(long bits) {
    room(Long.BYTES).putLong(bits);
    return this;
  }

  Bytes oneByte(int value) {
    room(1).put((byte) value);
    return this;
  }

  Bytes flag(boolean value) {
    return oneByte(value ? 1 : 0);
  }

  Bytes shortString(byte[] text) {
    return small(text.length).raw(text);
  }

  Bytes raw(byte[] bytes) {
    room(bytes.length).put(bytes);
    return this;
  }

  byte[] toArray() {
    return Arrays.copyOf(out.array(), out.position());
  }

  private ByteBuffer room(int needed) {
    if (out.remaining() < needed) {
      out = ByteBuffer.allocate(2 * out.capacity() + needed).put(out.flip());
    }
    return out;
  }
}
