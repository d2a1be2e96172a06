package dev.windowlimit.demo;

import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The providers' own rules, which do not follow the gateway's configuration. */
enum Provider {
  SMS(1200, "to"),
  APP(200, "to"),
  WECHAT(20, "touser");

  private static final Pattern SEPARATORS = Pattern.compile("[,;|，；、\t\r\n]");

  final int messagesPerSecond;
  final String recipientsField;

  Provider(int messagesPerSecond, String recipientsField) {
    this.messagesPerSecond = messagesPerSecond;
    this.recipientsField = recipientsField;
  }

  String id() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** Returns 0 for a body that is not JSON. */
  int countInBody(byte[] body) {
    try {
      JsonNode field = JsonMapper.shared().readTree(body).path(recipientsField);
      Stream<JsonNode> values = field.isArray() ? field.valueStream() : Stream.of(field);
      return count(values.filter(v -> v.isString() || v.isNumber()).map(JsonNode::asString));
    } catch (JacksonException e) {
      return 0;
    }
  }

  static int count(Stream<String> recipients) {
    return (int) recipients.flatMap(SEPARATORS::splitAsStream).filter(r -> !r.isBlank()).count();
  }
}
