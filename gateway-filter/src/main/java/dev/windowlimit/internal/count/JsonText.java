package dev.windowlimit.internal.count;

import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;

/** Parses JSON in a body or a field. Jackson's messages quote the input, so none is passed on. */
final class JsonText {

  static final int DEEPEST = 200;

  /** Jackson remembers thousands of keys between documents, so each must be small. */
  static final int LONGEST_KEY = 1024;

  private static final int LONGEST_NUMBER = 1000;

  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(DEEPEST)
                  .maxNameLength(LONGEST_KEY)
                  .maxNumberLength(LONGEST_NUMBER)
                  .build())
          .build();

  private static final JsonPaths ROOT = paths(List.of(new Selector.Json(List.of())));

  private JsonText() {}

  static JsonPaths paths(List<Selector.Json> paths) {
    return new JsonPaths(paths, JsonText::readField);
  }

  static JsonParser parser(InputStream in) {
    return FACTORY.createParser(ObjectReadContext.empty(), in);
  }

  private static JsonParser parser(List<byte[]> body, Charset charset) {
    if (charset.equals(StandardCharsets.UTF_8) || Charsets.hasOpenByteOrder(charset)) {
      return body.size() == 1
          ? FACTORY.createParser(ObjectReadContext.empty(), body.get(0))
          : parser(new Chunks(body));
    }
    try {
      CharBuffer text = charset.newDecoder().decode(ByteBuffer.wrap(Chunks.join(body)));
      int start = text.hasRemaining() && text.get(0) == Blanks.BYTE_ORDER_MARK ? 1 : 0;
      return parser(text.array(), start, text.limit());
    } catch (CharacterCodingException broken) {
      throw new RefusedException(
          Reason.INVALID, "The body is not valid text in the charset of its Content-Type.");
    }
  }

  /** Reads a body that must be exactly one JSON value. */
  static void readBody(List<byte[]> body, Charset charset, JsonPaths paths, Values[] targets) {
    try (JsonParser parser = parser(body, charset)) {
      if (parser.nextToken() == null) {
        throw new RefusedException(Reason.INVALID, "The body is blank, where JSON is expected.");
      }
      paths.find(parser, targets);
      if (parser.nextToken() != null) {
        throw new RefusedException(Reason.INVALID, "The body goes on after its JSON value.");
      }
    } catch (StreamConstraintsException tooMuch) {
      throw new RefusedException(
          Reason.INVALID,
          "The JSON body is past a limit: %d levels of nesting, %d bytes in a key or %d digits."
              .formatted(DEEPEST, LONGEST_KEY, LONGEST_NUMBER));
    } catch (JacksonException broken) {
      String in = charset.equals(StandardCharsets.UTF_8) ? "UTF-8" : "its declared charset";
      throw new RefusedException(
          Reason.INVALID, "The body is not whole, valid JSON in " + in + place(broken) + ".");
    }
  }

  private static String place(JacksonException broken) {
    TokenStreamLocation at = broken.getLocation();
    return at == null || at.getLineNr() < 1
        ? ""
        : ": see line " + at.getLineNr() + ", column " + at.getColumnNr();
  }

  /** Reads the value of a field: the elements if it is a JSON array, or else the text. */
  static void readField(String text, Values target) {
    char[] chars = text.toCharArray();
    int start = Blanks.start(chars, 0, chars.length);
    int end = Blanks.end(chars, start, chars.length);
    if (start == end || chars[start] != '[') {
      target.text(chars, 0, chars.length);
    } else if (isOneValue(chars, start, end)) {
      try (JsonParser parser = parser(chars, start, end)) {
        parser.nextToken();
        ROOT.find(parser, new Values[] {target});
      }
    } else {
      target.brokenArray(text);
    }
  }

  private static boolean isOneValue(char[] chars, int from, int to) {
    try (JsonParser parser = parser(chars, from, to)) {
      parser.nextToken();
      parser.skipChildren();
      return parser.nextToken() == null;
    } catch (JacksonException broken) {
      return false;
    }
  }

  private static JsonParser parser(char[] chars, int from, int to) {
    return FACTORY.createParser(ObjectReadContext.empty(), chars, from, to - from);
  }
}
