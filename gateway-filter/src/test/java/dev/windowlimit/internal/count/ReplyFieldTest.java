package dev.windowlimit.internal.count;

import static dev.windowlimit.internal.count.Requests.deflate;
import static dev.windowlimit.internal.count.Requests.gzip;
import static dev.windowlimit.internal.count.Requests.split;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.windowlimit.internal.count.ReplyField.Reading;
import dev.windowlimit.internal.model.SelectorSyntax;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReplyFieldTest {

  private static final Reading SEVEN = new Reading(List.of("7"), null);
  private static final Reading NOTHING = new Reading(List.of(), null);
  private static final String REPLY = "{\"errors\":{\"code\":7}}";

  private final ReplyField code = new ReplyField(SelectorSyntax.parse("json:errors.code"));

  @Test
  void findsNumbersTextsAndBooleansUnsplit() {
    String reply = "{\"errors\":[{\"code\":45011},{\"code\":\"a,b\"},{\"code\":[false,null,{}]}]}";
    assertThat(code.read(split(reply.getBytes(UTF_8), 5), null, null).values())
        .containsExactly("45011", "a,b", "false");
  }

  @Test
  void readsEveryCoding() {
    byte[] brotli =
        HexFormat.of()
            .parseHex(
                "1b4700682d0a6cc71da4c460e82ef3a076be1679a3d99b747235a5d39731302c2592e718070ed740d3"
                    + "db80fbb001471ccfdb1caf5b598e674dd240a9846f67dc18e8d9");
    assertThat(code.read(split(brotli, 5), "br", null).values()).containsExactly("45011");
    assertThat(code.read(split(gzip(REPLY), 5), "identity, GZIP", null)).isEqualTo(SEVEN);
    assertThat(code.read(split(deflate(REPLY, false), 5), "deflate", null)).isEqualTo(SEVEN);
    assertThat(code.read(split(deflate(REPLY, true), 5), "deflate", null)).isEqualTo(SEVEN);
  }

  @ParameterizedTest
  @CsvSource({
    "GBK, GBK, 乗",
    "GB18030, GB18030, 乗",
    "Big5, Big5, 功",
    "Shift_JIS, Shift_JIS, 表",
    "ISO-8859-1, ISO-8859-1, é",
    "UTF-16, UTF-16, 甲",
    "utf-16, UTF-16LE, 甲",
    "UTF-16LE, x-UTF-16LE-BOM, 甲",
    "utf8mb4, UTF-8, 甲"
  })
  void readsTheDeclaredCharset(String declared, String charset, String text) {
    String reply = "{\"message\":\"%s\",\"errors\":{\"code\":\"%s\"}}".formatted(text, text);
    List<byte[]> chunks = split(reply.getBytes(Charset.forName(charset)), 1);
    assertThat(code.read(chunks, null, "application/json;charset=" + declared))
        .isEqualTo(new Reading(List.of(text), null));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", ";charset=UTF-8", ";charset=GBK", ";charset=Big5", ";charset=SJIS"})
  void aBadByteInAMessageHidesNoCode(String parameter) {
    for (char bad = 0x80; bad <= 0xFF; bad++) {
      byte[] reply = ("{\"message\":\"" + bad + "\"," + REPLY.substring(1)).getBytes(ISO_8859_1);
      assertThat(code.read(List.of(reply), null, "application/json" + parameter)).isEqualTo(SEVEN);
    }
  }

  @Test
  void aValueCountsOnlyOnceItIsWhole() {
    String reply = "{\"errors\":{\"code\":45011,\"message\":\"slow down\"}}";
    for (int length = 1; length <= reply.length(); length++) {
      assertThat(read(reply.substring(0, length)))
          .as("%d bytes", length)
          .isEqualTo(
              length > reply.indexOf(',')
                  ? new Reading(List.of("45011"), null)
                  : new Reading(List.of(), "it ends before the field, or is longer than 64 KB"));
    }
  }

  @Test
  void readsTheBeginningOfAReplyThatIsCutOffOrHuge() {
    byte[] reply = gzip("{\"errors\":{\"code\":7},\"rest\":\"" + "x".repeat(5_000_000) + "\"}");
    assertThat(read(reply, "gzip")).isEqualTo(SEVEN);
    assertThat(read(Arrays.copyOf(reply, 100), "gzip")).isEqualTo(SEVEN);
    assertThat(read(ContentEncodingTest.BROTLI_BOMB, "br")).isEqualTo(SEVEN);
  }

  @Test
  void aFieldPastTheBeginningIsAProblem() {
    String reply = "{\"rest\":\"" + "x".repeat(70_000) + "\"," + REPLY.substring(1);
    assertThat(read(reply.substring(0, 64 * 1024)).problem()).contains("64 KB");
    assertThat(read(gzip(reply), "gzip").problem()).contains("64 KB");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " \r\n", "{}", "[]", "{\"errors\":null} and more", "0", "\"ok\""})
  void aReplyThatLacksTheFieldIsNoProblem(String reply) {
    assertThat(read(reply)).isEqualTo(NOTHING);
    assertThat(read(gzip(reply), "gzip")).isEqualTo(NOTHING);
    assertThat(code.read(List.of(), "zstd", "nonsense;")).isEqualTo(NOTHING);
  }

  @ParameterizedTest
  @ValueSource(strings = {"<h1>Bad Gateway</h1>", "OK", "code=7&a=b", "{errors:1}", "\0\0{\0"})
  void saysThatAReplyIsNotJson(String reply) {
    assertThat(read(reply)).isEqualTo(new Reading(List.of(), "it is not JSON"));
  }

  @Test
  void namesOtherProblems() {
    byte[] json = REPLY.getBytes(UTF_8);
    assertThat(read(json, "zstd").problem()).contains("not one of").doesNotContain("zstd");
    for (String coding : List.of("gzip", "deflate", "br")) {
      assertThat(read(json, coding).problem()).isEqualTo("it is not valid in its Content-Encoding");
    }
    assertThat(read("[".repeat(1000)).problem()).contains("nesting");
    assertThat(read("{\"errors\":1,\"errors\":2}").problem()).contains("duplicate key");
  }

  @Test
  void noDamageMakesItThrow() {
    byte[] whole = "{\"errors\":[{\"code\":\"[1,2]\"},{\"code\":true}]}".getBytes(UTF_8);
    for (int position = 0; position < whole.length; position++) {
      for (int value = 0; value < 256; value++) {
        byte[] damaged = whole.clone();
        damaged[position] = (byte) value;
        assertThat(read(damaged, null)).isNotNull();
      }
    }
  }

  private Reading read(String reply) {
    return read(reply.getBytes(UTF_8), null);
  }

  private Reading read(byte[] reply, String coding) {
    return code.read(List.of(reply), coding, "application/json");
  }

  @Test
  void takesOnlyJsonSelectors() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new ReplyField(SelectorSyntax.parse("query:code")))
        .withMessageContaining("json:PATH");
  }
}
