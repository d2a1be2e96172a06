package dev.windowlimit.internal.count;

import static dev.windowlimit.internal.count.Requests.recipients;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.URLEncoder;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Hooks;

/** Recipients in headers, query strings and forms. */
class FieldsTest {

  private static final String END = "--edge--\r\n";

  @AfterEach
  void resetReactor() {
    Hooks.resetOnErrorDropped();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      textBlock =
          """
          to=a%2Cb&text=x,y                        ~ a b
          to=a,b;c                                 ~ a b c
          to=a&cc=x&to=b,c&to=&to                  ~ a b c
          %74o=a+,+b%0D%0Ac                        ~ a b c
          to=%2B1%EF%BC%8C%2B2                     ~ +1 +2
          &&auto=x&to=a=b&                         ~ a=b
          to=%5B%22a%22,%22b,c%22,7,null%5D        ~ a b c 7
          to=+%5B%22a%22%5D+&to=%5B%5D&to=b        ~ a b
          """)
  void queriesAndFormsReadAlike(String encoded, String expected) {
    List<String> all = List.of(expected.split(" "));
    assertThat(recipients("query:to").query(encoded).kept()).isEqualTo(all);
    assertThat(recipients("form:to").body(encoded).inChunksOf(3).kept()).isEqualTo(all);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      textBlock =
          """
          to=                    ~ no recipient in form:to
          To=secret              ~ no recipient in form:to
          to=["secret","b        ~ broken JSON array
          to=[secret, b]         ~ broken JSON array
          to=["a"],secret        ~ broken JSON array
          to=[{"id":"secret"}]   ~ an object
          to=secret%2            ~ not URL-encoded
          to=secret%A3%ACb       ~ not valid text
          """)
  void refusesWhatItCannotCountWithoutQuotingIt(String form, String cause) {
    assertThat(recipients("form:to").body(form).refusal())
        .startsWith("INVALID")
        .contains(cause)
        .doesNotContain("secret");
  }

  @Test
  void aFormTypedIntoAFileReadsLikeACleanOne() {
    String form = Blanks.BYTE_ORDER_MARK + "to=a，b&text=100% sure&\r\nto=c\r\n";
    assertThat(recipients("form:to").body(form).kept()).containsExactly("a", "b", "c");
  }

  @Test
  void aFormIsReadInItsStatedCharset() {
    String type = "application/x-www-form-urlencoded; charset=";
    assertThat(
            recipients("form:to").header("Content-Type", type + "GBK").body("to=a%A3%ACb").kept())
        .containsExactly("a", "b");
    assertThat(recipients("form:to").header("Content-Type", type + "x").body("to=a").refusal())
        .contains("unknown charset");
  }

  @Test
  void aHeaderGivesEveryLineAndEveryElement() {
    Requests request =
        recipients("header:X-To")
            .header("x-to", "a, b")
            .header("X-TO", "[\"c\",\"d\"]")
            .header("X-To", new String("e，f".getBytes(UTF_8), ISO_8859_1));
    assertThat(request.kept()).containsExactly("a", "b", "c", "d", "e", "f");
  }

  @ParameterizedTest
  @ValueSource(strings = {"；", "、", "\t"})
  void chineseListsAndSpreadsheetRowsAreSplitWhereverTheyStand(String separator) {
    String list = "_a_b c _ _　d_".replace("_", separator);
    String encoded = "to=" + URLEncoder.encode(list, UTF_8);
    assertThat(
            List.of(
                recipients("json:to").json("{'to':'" + list.replace("\t", "\\t") + "'}"),
                recipients("query:to").query(encoded),
                recipients("form:to").body(encoded),
                multipart("edge", part("to", list) + END),
                recipients("header:To").header("To", new String(list.getBytes(UTF_8), ISO_8859_1))))
        .allSatisfy(request -> assertThat(request.kept()).containsExactly("a", "b c", "d"));
  }

  @Test
  void separatorsAreTheRoutesOwn() {
    Requests request = recipients("form:to").body("to=a b,c😀d😁e\nf");
    assertThat(request.separators(" 😀").kept()).containsExactly("a", "b,c", "d😁e", "f");
    assertThat(request.separators("").kept()).containsExactly("a b,c😀d😁e\nf");
  }

  @Test
  void readsMultipartForms() {
    String file =
        "--edge\r\nContent-Disposition: form-data; name=\"attachment\"; filename=\"a.txt\"\r\n"
            + "Content-Type: application/octet-stream\r\n\r\n"
            + "to=x&".repeat(100_000)
            + "\r\n";
    String body = part("to", "a，b") + file + part("text", "x,y") + part("to", "[\"c\"]") + END;
    assertThat(multipart("edge", body).kept()).containsExactly("a", "b", "c");
    assertThat(multipart("\"edge\"", body).kept()).containsExactly("a", "b", "c");
  }

  @Test
  void readsTenThousandParts() {
    assertThat(multipart("edge", part("to", "1").repeat(10_000) + END).messages())
        .isEqualTo(10_000);
  }

  @Test
  void partsMayStartAtAnyOffset() {
    String recipients = part("to", "a") + part("to", "") + part("to", "b\r\nc") + END;
    for (int padding = 0; padding < 2100; padding++) {
      assertThat(multipart("edge", part("text", "x".repeat(padding)) + recipients).kept())
          .as("after %d bytes", padding)
          .containsExactly("a", "b", "c");
    }
  }

  @Test
  void aMultipartFormIsRefusedWhereverItIsCutOff() {
    String body = part("to", "a") + part("to", "b,c") + END;
    List<Throwable> logged = new CopyOnWriteArrayList<>();
    Hooks.onErrorDropped(logged::add);
    for (int length = 1; length < body.lastIndexOf("--"); length++) {
      assertThat(multipart("edge", body.substring(0, length)).refusal())
          .as("%d bytes", length)
          .startsWith("INVALID");
    }
    assertThat(logged).isEmpty();
  }

  @Test
  void aMultipartFormNeedsItsBoundaryAndNamedParts() {
    String body = part("to", "a") + END;
    assertThat(multipart("other", body).refusal()).contains("multipart");
    assertThat(multipart("edge", "--edge\r\nX: y\r\n\r\nb\r\n" + body).refusal())
        .contains("multipart");
    assertThat(
            recipients("form:to")
                .header("Content-Type", "multipart/form-data")
                .body(body)
                .refusal())
        .contains("boundary");
  }

  private static Requests multipart(String boundary, String body) {
    return recipients("form:to")
        .header("Content-Type", "multipart/form-data; boundary=" + boundary)
        .body(body);
  }

  private static String part(String name, String value) {
    return "--edge\r\nContent-Disposition: form-data; name=\""
        + name
        + "\"\r\n\r\n"
        + value
        + "\r\n";
  }
}
