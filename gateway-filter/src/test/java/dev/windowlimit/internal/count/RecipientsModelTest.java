package dev.windowlimit.internal.count;

import static dev.windowlimit.internal.count.Requests.gzip;
import static dev.windowlimit.internal.count.Requests.recipients;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.policy.RefusedException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** The streaming readers against a naive model that builds a tree and splits with a pattern. */
class RecipientsModelTest {

  private static final List<String> KEYS = List.of("a", "b", "to");
  private static final List<String> PIECES =
      List.of("1", "x", "x", "é", "😀", " ", ",", "，", "|", "\n", "\"", "\\", "&", "=", "+", "%");
  private static final JsonMapper TREES =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private final Random random = new Random(7);

  @Test
  void jsonPathsAgreeWithATree() {
    int counted = 0;
    for (int run = 0; run < 10_000; run++) {
      int depth = 1 + random.nextInt(3);
      Object tree = tree(depth);
      String[] paths =
          Stream.generate(() -> path(depth)).limit(1 + random.nextInt(3)).toArray(String[]::new);
      byte[] json = TREES.writeValueAsBytes(tree);

      Optional<List<String>> found = read(recipients(paths).body(json));

      assertThat(found).as("%s in %s", List.of(paths), tree).isEqualTo(model(tree, paths));
      counted += found.isPresent() ? 1 : 0;
    }
    assertThat(counted).isBetween(1_000, 9_000);
  }

  @Test
  void formsAgreeWithTheValuesThatWereEncoded() {
    for (int run = 0; run < 3_000; run++) {
      List<Map<String, String>> fields =
          Stream.generate(() -> Map.of(pick(KEYS), text())).limit(random.nextInt(6)).toList();
      String form =
          fields.stream()
              .flatMap(field -> field.entrySet().stream())
              .map(field -> field.getKey() + "=" + URLEncoder.encode(field.getValue(), UTF_8))
              .collect(Collectors.joining("&"));

      Optional<List<String>> expected = model(fields, "json:to");

      assertThat(read(recipients("form:to").body(form))).as(form).isEqualTo(expected);
      assertThat(read(recipients("query:to").query(form))).as(form).isEqualTo(expected);
    }
  }

  @Test
  void damagedJsonIsRefusedOrReadAsATreeWouldReadIt() {
    byte[] json =
        "[{\"a\":{\"x\":[1,null]},\"to\":[\"p,q\",\"r\"]},{\"to\":\"s\"}]".getBytes(UTF_8);
    int counted = 0;
    for (int run = 0; run < 10_000; run++) {
      byte[] damaged = damage(json, "[]{},:\" \\px");
      Optional<List<String>> expected;
      try {
        expected = model(TREES.readValue(damaged, Object.class), "json:to");
      } catch (JacksonException broken) {
        expected = Optional.empty();
      }
      assertThat(read(recipients("json:to").body(damaged)))
          .as(new String(damaged, UTF_8))
          .isEqualTo(expected);
      counted += expected.isPresent() ? 1 : 0;
    }
    assertThat(counted).isGreaterThan(300);
  }

  @ParameterizedTest
  @ValueSource(strings = {"json", "form", "gzip", "multipart"})
  void randomBytesRaiseNothingButRefusals(String kind) {
    String json = "{\"to\":[\"甲，乙\",12],\"text\":\"\\u4f60\"}";
    String multipart =
        "--e\r\nContent-Disposition: form-data; name=\"to\"\r\n"
            + "Content-Type: text/plain; charset=utf-8\r\n\r\na,b\r\n--e--\r\n";
    Requests request =
        recipients(kind.equals("json") || kind.equals("gzip") ? "json:to" : "form:to");
    byte[] whole =
        switch (kind) {
          case "json" -> json.getBytes(UTF_8);
          case "form" -> "to=%5B%22a%22%2C1%5D&x=%E4%BD%A0&to=b".getBytes(UTF_8);
          case "gzip" -> gzip(json);
          default -> multipart.getBytes(UTF_8);
        };
    request.header("Content-Encoding", kind.equals("gzip") ? "gzip" : "identity");
    request.header(
        "Content-Type", kind.equals("multipart") ? "multipart/form-data;boundary=e" : "a/b");
    assertThat(read(request.body(whole))).isPresent();

    int refused = 0;
    for (int run = 0; run < 3_000; run++) {
      refused += read(request.body(damage(whole, null))).isEmpty() ? 1 : 0;
    }
    assertThat(refused).isPositive();
  }

  /** The recipients, or nothing if the request is refused. */
  private Optional<List<String>> read(Requests request) {
    try {
      List<String> kept = request.inChunksOf(1 + random.nextInt(200)).kept();
      assertThat(request.capped(0).messages()).isEqualTo(kept.size());
      return Optional.of(kept);
    } catch (RefusedException refused) {
      return Optional.empty();
    }
  }

  private static Optional<List<String>> model(Object tree, String... paths) {
    List<Object> leaves = new ArrayList<>();
    for (String path : paths) {
      collect(tree, List.of(path.substring("json:".length()).split("\\.")), leaves);
    }
    if (leaves.stream().anyMatch(leaf -> leaf instanceof Map || leaf instanceof Boolean)) {
      return Optional.empty();
    }
    List<String> recipients =
        leaves.stream()
            .flatMap(leaf -> Arrays.stream(leaf.toString().split("[,;|，]|\\R")))
            .map(String::strip)
            .filter(recipient -> !recipient.isEmpty())
            .toList();
    return recipients.isEmpty() ? Optional.empty() : Optional.of(recipients);
  }

  private static void collect(Object node, List<String> keys, List<Object> leaves) {
    if (node instanceof List<?> elements) {
      elements.forEach(element -> collect(element, keys, leaves));
    } else if (keys.isEmpty() && node != null) {
      leaves.add(node);
    } else if (node instanceof Map<?, ?> members) {
      members.forEach((key, value) -> {
        if (keys.get(0).equals("*") || keys.get(0).equals(key)) {
          collect(value, keys.subList(1, keys.size()), leaves);
        }
      });
    }
  }

  private Object tree(int depth) {
    if (random.nextInt(4) == 0) {
      return Stream.generate(() -> tree(depth)).limit(random.nextInt(4)).toList();
    }
    if (depth == 0 || random.nextInt(10) == 0) {
      return switch (random.nextInt(10)) {
        case 0 -> null;
        case 1 -> random.nextInt(4) == 0 ? true : "";
        case 2, 3 -> random.nextLong();
        default -> text();
      };
    }
    Map<String, Object> members = new LinkedHashMap<>();
    for (int i = random.nextInt(6); i > 0; i--) {
      members.put(pick(KEYS), tree(depth - 1));
    }
    return members;
  }

  private String path(int depth) {
    return Stream.generate(() -> random.nextInt(4) == 0 ? "*" : pick(KEYS))
        .limit(random.nextInt(5) == 0 ? 1 + random.nextInt(4) : depth)
        .collect(Collectors.joining(".", "json:", ""));
  }

  private String text() {
    return Stream.generate(() -> pick(PIECES))
        .limit(random.nextInt(8))
        .collect(Collectors.joining());
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Overwrites a few bytes with these characters, or with any byte, and may cut the end off. */
  private byte[] damage(byte[] whole, String characters) {
    byte[] damaged =
        Arrays.copyOf(
            whole, random.nextInt(5) == 0 ? 1 + random.nextInt(whole.length) : whole.length);
    for (int i = 1 + random.nextInt(2); i > 0; i--) {
      int value =
          characters == null
              ? random.nextInt(256)
              : characters.charAt(random.nextInt(characters.length()));
      damaged[random.nextInt(damaged.length)] = (byte) value;
    }
    return damaged;
  }
}
