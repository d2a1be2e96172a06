package dev.windowlimit.internal.count;

import static dev.windowlimit.internal.count.Requests.recipients;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.Charset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bodies in the charset that their Content-Type declares. */
class CharsetsTest {

  private static final String END = "--edge--\r\n";

  /**
   * In GBK, Big5 and Shift_JIS, the first name ends in a backslash's byte and the second a pipe's.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      textBlock =
          """
          ; charset=GBK               ~ GBK        ~ 乗 ~ 亅 ~ ，
          ;Charset="gbk"              ~ GBK        ~ 乗 ~ 亅 ~ 、
          ; charset=GB18030; v=1      ~ GB18030    ~ 乗 ~ 😀 ~ ；
          ; charset=Big5              ~ Big5       ~ 功 ~ 四 ~ ，
          ; charset=Shift_JIS         ~ Shift_JIS  ~ 表 ~ ポ ~ 、
          ; charset=ISO-8859-1        ~ ISO-8859-1 ~ é  ~ ü  ~ ;
          ; charset=UTF-16            ~ UTF-16     ~ 甲 ~ 乙 ~ ，
          ; charset=utf-16            ~ UTF-16LE   ~ 甲 ~ 乙 ~ ，
          ; charset=UTF-16LE          ~ UTF-16LE   ~ 甲 ~ 乙 ~ ，
          ; charset="UTF-16BE"        ~ UTF-16BE   ~ 甲 ~ 乙 ~ ，
          ; charset="utf-8"           ~ UTF-8      ~ 甲 ~ 乙 ~ ，
          """)
  void jsonIsReadInIt(String parameters, String charset, String first, String second, String gap) {
    String json = "{\"text\":\"%s\",\"to\":\"%s\"}".formatted(first, second + gap + first);
    Requests request = json(parameters).body(json.getBytes(Charset.forName(charset)));
    assertThat(request.kept()).containsExactly(second, first);
    assertThat(request.inChunksOf(1).kept()).containsExactly(second, first);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "GB18030"})
  void aByteOrderMarkIsNoObstacle(String charset) {
    byte[] body = (Blanks.BYTE_ORDER_MARK + "{\"to\":\"甲，乙\"}").getBytes(Charset.forName(charset));
    assertThat(json("; charset=" + charset).body(body).kept()).containsExactly("甲", "乙");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "json", "json; charset", "a/b; charset=", "a/b; charset=utf8mb4"})
  void jsonWithAnUnusableContentTypeIsUtf8(String type) {
    assertThat(recipients("json:to").header("Content-Type", type).json("{'to':'甲，乙'}").kept())
        .containsExactly("甲", "乙");
  }

  @ParameterizedTest
  @ValueSource(strings = {"GBK", "GB18030", "Big5", "Shift_JIS", "US-ASCII", "UTF-16BE"})
  void bytesThatAreNotValidInItAreRefused(String charset) {
    byte[] body = "{\"to\":\"secretÿ\",\"a\":1 }".getBytes(ISO_8859_1);
    assertThat(json("; charset=" + charset).body(body).refusal())
        .startsWith("INVALID")
        .contains("not valid text in the charset")
        .doesNotContain("secret");
  }

  @Test
  void brokenJsonIsNotBlamedOnUtf8() {
    assertThat(json("; charset=GBK").json("{'to':[1").refusal())
        .contains("valid JSON")
        .doesNotContain("UTF-8");
  }

  @Test
  void aPartWithNoCharsetOfItsOwnTakesTheRequests() {
    String body =
        part("", inGbk("亅，乗"))
            + part("Content-Type: text/plain\r\n", inGbk("甲"))
            + part("Content-Type: application/json\r\n", inGbk("[\"乗\"]"))
            + part("Content-Type: text/plain; charset=ISO-8859-1\r\n", "é")
            + END;
    assertThat(multipart("GBK", body).kept()).containsExactly("亅", "乗", "甲", "乗", "é");
    assertThat(multipart("GBK", part("", inGbk("甲")).repeat(10_000) + END).messages())
        .isEqualTo(10_000);
  }

  @Test
  void aPartThatIsNotValidInItsCharsetIsRefused() {
    String own = "Content-Type: text/plain; charset=GBK\r\n";
    assertThat(multipart("GBK", part("", "aÿb") + END).refusal()).contains("not valid text");
    assertThat(multipart("UTF-8", part(own, "aÿb") + END).refusal()).contains("not valid text");
  }

  @Test
  void aMultipartFormInGbkIsRefusedWhereverItIsCutOff() {
    String body = part("", inGbk("甲")) + part("", inGbk("乙")) + END;
    for (int length = 1; length < body.lastIndexOf("--"); length++) {
      assertThat(multipart("GBK", body.substring(0, length)).refusal()).startsWith("INVALID");
    }
  }

  /** Takes a character for each byte of the body. */
  private static Requests multipart(String charset, String body) {
    return recipients("form:to")
        .header("Content-Type", "multipart/form-data; charset=" + charset + "; boundary=edge")
        .body(body.getBytes(ISO_8859_1));
  }

  private static String part(String headers, String value) {
    return "--edge\r\nContent-Disposition: form-data; name=\"to\"\r\n%s\r\n%s\r\n"
        .formatted(headers, value);
  }

  private static String inGbk(String text) {
    return new String(text.getBytes(Charset.forName("GBK")), ISO_8859_1);
  }

  private static Requests json(String parameters) {
    return recipients("json:to").header("Content-Type", "application/json" + parameters);
  }
}
