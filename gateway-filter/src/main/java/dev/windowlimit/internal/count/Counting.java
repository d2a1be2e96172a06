package dev.windowlimit.internal.count;

import dev.windowlimit.internal.model.Selector;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a route counts the messages in a request.
 *
 * @param recipients where the recipients stand; each one found is a message
 * @param separators the characters that split a text, as line breaks do; empty for no splitting
 * @param count where the number of messages stands, or with recipients the number for each
 * @param broadcastWhen where a value marks an audience of unknown size
 * @param broadcastSize what such an audience is charged; without it the request is refused
 */
public record Counting(
    List<Selector> recipients,
    String separators,
    @Nullable Selector count,
    List<Selector> broadcastWhen,
    @Nullable Long broadcastSize) {

  /** Comma, semicolon, pipe, full-width comma and semicolon, ideographic comma, and tab. */
  public static final String DEFAULT_SEPARATORS = ",;|，；、\t";

  public Counting {
    recipients = List.copyOf(recipients);
    broadcastWhen = List.copyOf(broadcastWhen);
  }
}
