package dev.windowlimit.internal.count;

/** Takes the values that one selector finds in one request. A JSON null is no value. */
interface Values {

  /** A text or a number. The characters are only lent, so that counting makes no strings. */
  void text(char[] chars, int from, int to);

  default void text(String text) {
    text(text.toCharArray(), 0, text.length());
  }

  default void bool(boolean value) {
    text(Boolean.toString(value));
  }

  void object();

  /** A JSON array, whose elements follow. */
  default void array() {}

  /** A field that opens like a JSON array and is not one, such as {@code [::1]}. */
  default void brokenArray(String text) {
    text(text);
  }
}
