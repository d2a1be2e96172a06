package dev.windowlimit.internal.count;

/** Trims what people cannot see: spaces of any kind, and marks of byte order or direction. */
final class Blanks {

  static final char BYTE_ORDER_MARK = 0xFEFF;

  private Blanks() {}

  static boolean isBlank(char c) {
    if (c > ' ' && c < 0x80) {
      return false;
    }
    return Character.isWhitespace(c)
        || Character.isSpaceChar(c)
        || Character.getType(c) == Character.FORMAT;
  }

  /** The first position that is not blank, or {@code to}. */
  static int start(char[] chars, int from, int to) {
    int start = from;
    while (start < to && isBlank(chars[start])) {
      start++;
    }
    return start;
  }

  /** The position after the last one that is not blank, or {@code from}. */
  static int end(char[] chars, int from, int to) {
    int end = to;
    while (end > from && isBlank(chars[end - 1])) {
      end--;
    }
    return end;
  }

  static String trim(char[] chars, int from, int to) {
    int start = start(chars, from, to);
    return new String(chars, start, end(chars, start, to) - start);
  }
}
