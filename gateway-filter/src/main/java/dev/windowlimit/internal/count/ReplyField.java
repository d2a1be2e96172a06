package dev.windowlimit.internal.count;

import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.exc.StreamConstraintsException;

/** Finds a JSON field in a provider's reply, such as the error code that asks for a pause. */
public final class ReplyField {

  /** Replies are read on the event loop, so only their beginning is kept and inflated. */
  private static final int MOST_BYTES = 64 * 1024;

  private static final String UNKNOWN_CODING =
      "its Content-Encoding is not one of gzip, deflate and br";
  private static final String BROKEN_CODING = "it is not valid in its Content-Encoding";
  private static final String NOT_JSON = "it is not JSON";
  private static final String PAST_LIMITS =
      "its JSON has a duplicate key, or is past a limit on nesting, keys or numbers";
  private static final String CUT_OFF = "it ends before the field, or is longer than 64 KB";

  /** A little JSON in Brotli, with words from the format's own dictionary. */
  private static final String BROTLI_SAMPLE = "1b2900f8a54574f6fab624c040a38dbc0008333a465638";

  /**
   * What a reply held.
   *
   * @param values the field's texts, numbers and booleans as trimmed texts, up to the place where
   *     the reply ends or stops making sense
   * @param problem null if a value was found, or the reply is empty or was read to the end of its
   *     JSON value. Otherwise a fixed phrase that completes "A back-off rule cannot read a reply,
   *     because ...".
   */
  public record Reading(List<String> values, @Nullable String problem) {}

  private final JsonPaths path;

  /** Takes a {@code json:} selector. */
  public ReplyField(Selector selector) {
    if (!(selector instanceof Selector.Json json)) {
      throw new IllegalArgumentException(selector + " is not in a JSON body; write json:PATH");
    }
    this.path = JsonText.paths(List.of(json));
    // Loads the decoder and its dictionary from their jar now, and not on an event loop.
    var _ = read(List.of(HexFormat.of().parseHex(BROTLI_SAMPLE)), "br", null);
  }

  /** Looks for the field in a reply's body, or in its first 64 KB. Never throws. */
  public Reading read(
      List<byte[]> chunks, @Nullable String contentEncoding, @Nullable String contentType) {
    long size = chunks.stream().mapToLong(chunk -> chunk.length).sum();
    if (size == 0) {
      return new Reading(List.of(), null);
    }
    ContentEncoding coding;
    try {
      coding = ContentEncoding.of(contentEncoding);
    } catch (RefusedException unknown) {
      return new Reading(List.of(), UNKNOWN_CODING);
    }
    List<byte[]> content = new ArrayList<>();
    String whyPartial = size < MOST_BYTES ? null : CUT_OFF;
    try {
      coding.decode(chunks, MOST_BYTES, content::add);
    } catch (RefusedException partial) {
      boolean tooLong = size >= MOST_BYTES || partial.refusal().reason() == Reason.TOO_LARGE;
      whyPartial = tooLong ? CUT_OFF : BROKEN_CODING;
    }
    Text text = new Text(forParser(Chunks.join(content), Charsets.ofJson(contentType)));
    List<String> found = new ArrayList<>();
    String problem = find(text, found, whyPartial);
    return new Reading(List.copyOf(found), found.isEmpty() ? problem : null);
  }

  /** What is not valid in the charset becomes replacement characters, which the parser passes. */
  private static byte[] forParser(byte[] content, Charset charset) {
    return Charsets.hasOpenByteOrder(charset)
        ? content
        : new String(content, charset).getBytes(StandardCharsets.UTF_8);
  }

  /** Adds the field's values, and says what kept it from the end of the JSON value, if anything. */
  private @Nullable String find(Text text, List<String> found, @Nullable String whyPartial) {
    boolean begun = false;
    try (JsonParser parser = JsonText.parser(text)) {
      if (parser.nextToken() == null) {
        return whyPartial;
      }
      begun = true;
      path.find(parser, new Values[] {new Texts(text, found)});
      return null;
    } catch (StreamConstraintsException | RefusedException tooMuch) {
      return PAST_LIMITS;
    } catch (JacksonException broken) {
      if (!begun || !text.ended) {
        return NOT_JSON;
      }
      return whyPartial == null ? CUT_OFF : whyPartial;
    }
  }

  /** Notes when the parser has asked for more than there is. */
  private static final class Text extends FilterInputStream {

    private boolean ended;

    Text(byte[] text) {
      super(new Chunks(List.of(text)));
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      int count = super.read(target, offset, length);
      ended |= count < 0;
      return count;
    }
  }

  private record Texts(Text source, List<String> found) implements Values {

    @Override
    public void text(char[] chars, int from, int to) {
      // Or else a code cut off after 450 would be read as 450.
      if (!source.ended) {
        found.add(Blanks.trim(chars, from, to));
      }
    }

    @Override
    public void object() {
      // An object equals no code.
    }
  }
}
