package dev.windowlimit.internal.count;

import dev.windowlimit.internal.model.Selector;

/** Notes whether a {@code broadcast-when} selector finds anything but blanks and false. */
final class BroadcastMark implements Values {

  private final Selector selector;
  private boolean found;

  BroadcastMark(Selector selector) {
    this.selector = selector;
  }

  @Override
  public void text(char[] chars, int from, int to) {
    if (!found) {
      String text = Blanks.trim(chars, from, to);
      found = !text.isEmpty() && !"false".equalsIgnoreCase(text);
    }
  }

  @Override
  public void object() {
    found = true;
  }

  boolean found() {
    return found;
  }

  Selector selector() {
    return selector;
  }
}
