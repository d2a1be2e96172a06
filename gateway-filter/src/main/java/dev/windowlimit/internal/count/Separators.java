package dev.windowlimit.internal.count;

import java.util.BitSet;

/** The characters that split a text into recipients. */
final class Separators {

  private static final int[] LINE_BREAKS = {'\n', 0x0B, '\f', '\r', 0x85, 0x2028, 0x2029};

  private final BitSet codePoints = new BitSet();

  /** By the low byte of a separator's first char. It clears most text with one load a char. */
  private final boolean[] suspect = new boolean[256];

  /** These characters and line breaks; or, given none, nothing at all. */
  Separators(String characters) {
    characters.codePoints().forEach(codePoints::set);
    if (!characters.isEmpty()) {
      for (int lineBreak : LINE_BREAKS) {
        codePoints.set(lineBreak);
      }
    }
    codePoints.stream().forEach(point -> suspect[Character.toChars(point)[0] & 0xFF] = true);
  }

  /** The position of the next separator, or {@code to}. */
  int next(char[] chars, int from, int to) {
    for (int i = from; i < to; i++) {
      char c = chars[i];
      if (suspect[c & 0xFF] && codePoints.get(c < 0x80 ? c : Character.codePointAt(chars, i, to))) {
        return i;
      }
    }
    return to;
  }
}
