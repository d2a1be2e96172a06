package dev.windowlimit.internal.redis;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Numbers the things that a call speaks of from 1, as Lua does, in the order of their first use.
 */
final class Numbering<T> {

  private final Map<T, Integer> numbers;
  private final List<T> all;

  Numbering(int expected) {
    numbers = HashMap.newHashMap(expected);
    all = new ArrayList<>(expected);
  }

  int of(T thing) {
    Integer known = numbers.putIfAbsent(thing, all.size() + 1);
    if (known != null) {
      return known;
    }
    all.add(thing);
    return all.size();
  }

  T get(int number) {
    return all.get(number - 1);
  }

  List<T> all() {
    return all;
  }
}
