package dev.windowlimit.internal.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SelectorTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ' Header : X-System ' | header:x-system
          QUERY:PhoneNumbers    | query:PhoneNumbers
          form:to[]             | form:to[]
          path:tenant           | path:tenant
          'json: a . * .To'     | json:a.*.To
          json:$distinct_id     | json:$distinct_id
          json:urn:to           | json:urn:to
          IP                    | ip
          Principal             | principal
          bean:userKey          | bean:userKey
          """)
  void hasOneCanonicalSpelling(String written, String canonical) {
    assertThat(SelectorSyntax.parse(written))
        .hasToString(canonical)
        .isEqualTo(SelectorSyntax.parse(canonical));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                | json:PATH
          to                | json:PATH
          cookie:id         | no known kind
          json              | as in json:to
          header:           | as in header:to
          header:X System   | letters, digits and hyphens
          ip:forwarded      | write just ip
          path:{to}         | write path:to
          json:$.to         | leave out $
          json:/to          | leave out $
          json:to[*].id     | looks through arrays
          json:a..b         | empty key
          json:a.           | empty key
          json:to*          | whole key
          json:to, json:cc  | as a list
          """)
  void aSlipNamesItsRemedy(String written, String remedy) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> SelectorSyntax.parse(written))
        .withMessageContaining("'" + written + "'")
        .withMessageContaining(remedy);
  }

  @Test
  void anyTextIsRefusedOrSurvivesItsCanonicalSpelling() {
    List<String> kinds =
        List.of("json:", "Header:", "query:", "form :", "path:", "bean:", "ip", "");
    List<String> pieces =
        List.of("to", "X", ".", ".", "*", " ", ":", "$", "[", "/", ",", "json", "İ", "\t", "😀");
    Random random = new Random(1);
    int accepted = 0;
    for (int run = 0; run < 20_000; run++) {
      StringBuilder text = new StringBuilder(kinds.get(random.nextInt(kinds.size())));
      for (int i = random.nextInt(6); i > 0; i--) {
        text.append(pieces.get(random.nextInt(pieces.size())));
      }
      Selector selector;
      try {
        selector = SelectorSyntax.parse(text.toString());
      } catch (IllegalArgumentException refused) {
        assertThat(refused).hasMessageContaining("is not a selector");
        continue;
      }
      assertThat(SelectorSyntax.parse(selector.toString())).as("%s", text).isEqualTo(selector);
      accepted++;
    }
    assertThat(accepted).isBetween(2_000, 18_000);
  }
}
