package dev.windowlimit.internal.count;

import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.util.ArrayList;
import java.util.List;

/** Counts the recipients that one selector finds. */
final class Recipients implements Values {

  private static final String EVERYONE = "@all";

  private final Selector selector;
  private final Separators separators;
  private final int mostKept;
  private final List<String> kept = new ArrayList<>();
  private boolean present;
  private long named;
  private long broadcasts;

  /** Keeps the first {@code mostKept} as texts, and only counts the rest. */
  Recipients(Selector selector, Separators separators, int mostKept) {
    this.selector = selector;
    this.separators = separators;
    this.mostKept = mostKept;
  }

  @Override
  public void text(char[] chars, int from, int to) {
    present = true;
    int start = from;
    while (start < to) {
      int end = separators.next(chars, start, to);
      add(chars, start, end);
      start = end == to ? to : end + (Character.isHighSurrogate(chars[end]) ? 2 : 1);
    }
  }

  private void add(char[] chars, int from, int to) {
    int start = Blanks.start(chars, from, to);
    int end = Blanks.end(chars, start, to);
    if (start == end) {
      return;
    }
    if (chars[start] == '@' && EVERYONE.equalsIgnoreCase(new String(chars, start, end - start))) {
      broadcasts++;
    } else if (named++ < mostKept) {
      kept.add(new String(chars, start, end - start));
    }
  }

  @Override
  public void bool(boolean value) {
    throw unusable("true or false");
  }

  @Override
  public void object() {
    throw unusable("an object");
  }

  @Override
  public void array() {
    present = true;
  }

  @Override
  public void brokenArray(String text) {
    throw unusable("a broken JSON array");
  }

  private RefusedException unusable(String found) {
    return new RefusedException(
        Reason.INVALID, selector + " holds " + found + ", where recipients are texts or numbers.");
  }

  /** Whether the field is there, even if it is blank or an empty list. */
  boolean present() {
    return present;
  }

  /** How many are named one by one. */
  long named() {
    return named;
  }

  /** How often {@code @all} stands among them. */
  long broadcasts() {
    return broadcasts;
  }

  List<String> kept() {
    return kept;
  }
}
