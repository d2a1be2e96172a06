package dev.windowlimit.internal.count;

import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import org.jspecify.annotations.Nullable;

/** The single value that a {@code count} or {@code per} selector must find. */
final class OneValue implements Values {

  /** A waiting request keeps its values, outside the budget for bodies. */
  static final int LONGEST = 8192;

  private final Selector selector;
  private final String setting;
  private @Nullable String value;

  OneValue(Selector selector, String setting) {
    this.selector = selector;
    this.setting = setting;
  }

  @Override
  public void text(char[] chars, int from, int to) {
    String text = Blanks.trim(chars, from, to);
    if (text.isEmpty()) {
      return;
    }
    if (value != null) {
      throw unusable("has several values");
    }
    if (text.length() > LONGEST) {
      throw unusable("is longer than " + LONGEST + " characters");
    }
    value = text;
  }

  @Override
  public void object() {
    throw unusable("is an object, not a text or a number");
  }

  boolean isPresent() {
    return value != null;
  }

  String asText() {
    if (value == null) {
      throw unusable("is missing");
    }
    return value;
  }

  /** The value as a whole number from 1 up, capped just above the most that a request may carry. */
  long asCount() {
    String text = asText();
    // Loosely typed clients write 3 as 3.0. Longer fractions stay out: 3.000 may mean thousands.
    int end = text.length() - (text.endsWith(".0") ? 2 : 0);
    long count = 0;
    for (int i = 0; i < end && count >= 0; i++) {
      int digit = Character.digit(text.charAt(i), 10);
      count = digit < 0 ? -1 : Math.min(count * 10 + digit, Demand.MAX_MESSAGES + 1);
    }
    if (count < 1) {
      throw unusable("is not a whole number of 1 or more");
    }
    return count;
  }

  private RefusedException unusable(String problem) {
    return new RefusedException(
        Reason.INVALID, "The " + setting + " value, " + selector + ", " + problem + ".");
  }
}
