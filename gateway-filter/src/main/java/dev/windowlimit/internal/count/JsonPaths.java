package dev.windowlimit.internal.count;

import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/**
 * Finds the values of several JSON paths in one pass over a document.
 *
 * <p>Sets of paths are bit masks. Each call carries the paths that match the keys so far, and how
 * many keys those are; an array changes neither. What no path leads into is skipped. The parser's
 * nesting limit bounds the recursion.
 */
final class JsonPaths {

  private final String[][] keys;
  private final List<Selector.Json> paths;
  private final BiConsumer<String, Values> arrayInText;
  private final long all;

  /** By depth, the paths that have exactly so many keys. */
  private final long[] endingAt;

  /** By depth, the paths whose next key is {@code *}. */
  private final long[] anyKeyAt;

  /** Some APIs take an array written into a text, which is left to {@code arrayInText}. */
  JsonPaths(List<Selector.Json> paths, BiConsumer<String, Values> arrayInText) {
    if (paths.size() >= Long.SIZE) {
      throw new IllegalArgumentException(
          "A route and its channel have " + paths.size() + " json: selectors; use at most 63");
    }
    this.paths = paths;
    this.arrayInText = arrayInText;
    this.keys = paths.stream().map(p -> p.keys().toArray(String[]::new)).toArray(String[][]::new);
    this.all = (1L << paths.size()) - 1;
    int deepest = paths.stream().mapToInt(path -> path.keys().size()).max().orElse(0);
    this.endingAt = new long[deepest + 1];
    this.anyKeyAt = new long[deepest + 1];
    for (int path = 0; path < keys.length; path++) {
      endingAt[keys[path].length] |= 1L << path;
      for (int depth = 0; depth < keys[path].length; depth++) {
        anyKeyAt[depth] |= Selector.Json.ANY.equals(keys[path][depth]) ? 1L << path : 0;
      }
    }
  }

  /** Reads the value at the parser's current token, and gives each path's finds to its target. */
  void find(JsonParser parser, Values[] targets) {
    value(parser, parser.currentToken(), targets, all, 0);
  }

  private void value(JsonParser parser, JsonToken token, Values[] targets, long active, int depth) {
    long ending = active & endingAt[depth];
    for (long rest = ending; rest != 0; rest &= rest - 1) {
      report(parser, token, targets[Long.numberOfTrailingZeros(rest)], depth);
    }
    if (token == JsonToken.START_ARRAY) {
      for (JsonToken next = parser.nextToken();
          next != JsonToken.END_ARRAY;
          next = parser.nextToken()) {
        value(parser, next, targets, active, depth);
      }
    } else if (token == JsonToken.START_OBJECT) {
      members(parser, targets, active & ~ending, depth);
    }
  }

  private void report(JsonParser parser, JsonToken token, Values target, int depth) {
    switch (token) {
      case VALUE_STRING, VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> {
        char[] chars = parser.getStringCharacters();
        int offset = parser.getStringOffset();
        int end = offset + parser.getStringLength();
        // The elements of such an array, at depth 0, are only texts.
        if (depth > 0 && end > offset && chars[offset] == '[' && chars[end - 1] == ']') {
          arrayInText.accept(parser.getString(), target);
        } else {
          target.text(chars, offset, end);
        }
      }
      case VALUE_TRUE, VALUE_FALSE -> target.bool(token == JsonToken.VALUE_TRUE);
      case START_OBJECT -> target.object();
      case START_ARRAY -> target.array();
      default -> {
        // A null is no value.
      }
    }
  }

  private void members(JsonParser parser, Values[] targets, long active, int depth) {
    long anyKey = active & anyKeyAt[depth];
    Set<String> seenKeys = anyKey == 0 ? null : new HashSet<>();
    long seenPaths = 0;
    for (String key = parser.nextName(); key != null; key = parser.nextName()) {
      long matching = anyKey | pathsWithKey(key, active & ~anyKey, depth);
      // Parsers disagree on which of two equal keys wins, so the provider's count is unknown.
      if (seenKeys != null ? !seenKeys.add(key) : (seenPaths & matching) != 0) {
        Selector path = paths.get(Long.numberOfTrailingZeros(matching));
        throw new RefusedException(
            Reason.INVALID, "The JSON body has a duplicate key on the path of " + path + ".");
      }
      seenPaths |= matching;
      JsonToken token = parser.nextToken();
      if (matching == 0) {
        parser.skipChildren();
      } else {
        value(parser, token, targets, matching, depth + 1);
      }
    }
  }

  private long pathsWithKey(String key, long candidates, int depth) {
    long matching = 0;
    for (long rest = candidates; rest != 0; rest &= rest - 1) {
      if (keys[Long.numberOfTrailingZeros(rest)][depth].equals(key)) {
        matching |= Long.lowestOneBit(rest);
      }
    }
    return matching;
  }
}
