package dev.windowlimit.request;

import dev.windowlimit.policy.RefusedException;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;

/** Finds a JSON field in a provider's reply, such as the error code that asks for a pause. */
public final class ReplyField {

  /** Replies are read on the event loop, so only their beginning is inflated. */
  private static final int MOST_INFLATED = 64 * 1024;

  private final JsonPaths path;

  /** Takes a {@code json:} selector. */
  public ReplyField(Selector selector) {
    if (!(selector instanceof Selector.Json json)) {
      throw new IllegalArgumentException(selector + " is not in a JSON body; write json:PATH");
    }
    this.path = new JsonPaths(List.of(json));
  }

  /**
   * The field's texts, numbers and booleans as trimmed texts, up to the place where the reply ends
   * or stops making sense. Never throws.
   *
   * @param chunks the reply's body, or its beginning
   */
  public List<String> read(List<byte[]> chunks, @Nullable String contentEncoding) {
    Texts texts = new Texts();
    try (JsonParser parser = JsonText.parser(new Beginning(content(chunks, contentEncoding)))) {
      parser.nextToken();
      path.find(parser, new Values[] {texts});
      return texts.found;
    } catch (JacksonException | RefusedException unreadableFromHere) {
      return texts.found;
    }
  }

  private static InputStream content(List<byte[]> chunks, @Nullable String contentEncoding) {
    List<byte[]> inflated = new ArrayList<>();
    try {
      ContentEncoding.of(contentEncoding).decode(chunks, MOST_INFLATED, inflated::add);
      return new Chunks(inflated);
    } catch (RefusedException cutOff) {
      return new Chunks(inflated);
    }
  }

  /** Fails where the bytes end, or else a code cut off after 450 would be read as 450. */
  private static final class Beginning extends FilterInputStream {

    Beginning(InputStream in) {
      super(in);
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      int count = in.read(target, offset, length);
      if (count < 0) {
        throw new EOFException();
      }
      return count;
    }
  }

  private static final class Texts implements Values {

    private final List<String> found = new ArrayList<>();

    @Override
    public void text(char[] chars, int from, int to) {
      found.add(Blanks.trim(chars, from, to));
    }

    @Override
    public void object() {
      // An object equals no code.
    }
  }
}
