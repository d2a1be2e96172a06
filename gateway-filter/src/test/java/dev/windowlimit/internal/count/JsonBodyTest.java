package dev.windowlimit.internal.count;

import static dev.windowlimit.internal.count.Requests.gzip;
import static dev.windowlimit.internal.count.Requests.recipients;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.policy.Demand;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JsonBodyTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '`',
      textBlock =
          """
          to       ~ {'to':'a'}                                          ~ a
          to       ~ {'to':['a','b','a']}                                ~ a b a
          to       ~ {'to':[7,-8,'9']}                                   ~ 7 -8 9
          to       ~ {'to':123456789012345678901234567890}               ~ 123456789012345678901234567890
          to       ~ {'to':['a',null,'',' ',[],['b',['c']]]}             ~ a b c
          to       ~ {'to':'a, b;c |d，e,,'}                             ~ a b c d e
          to       ~ {'to':'a\\r\\nb\\nc\\u2028d'}                       ~ a b c d
          to       ~ {'to':'\\u00a0a\\u3000,\\u200b,\\tb'}               ~ a b
          to       ~ {'t\\u006f':'a\\u002cb'}                            ~ a b
          to       ~ [{'to':'a'},[{'to':['b','c']}],null]                ~ a b c
          to       ~ {'cc':{'to':'x'},'To':'y','to':'a','text':'p,q'}    ~ a
          to       ~ {'text':1,'text':2,'meta':{'to':1,'to':2},'to':'a'} ~ a
          m.d.to   ~ {'m':[{'d':[{'to':'a'},{'to':'b'}]},{'d':{'to':3}}]} ~ a b 3
          list.*.t ~ {'list':{'x':{'t':'a'},'y':[{'t':'b'}],'z':1}}      ~ a b
          *        ~ {'x':'a','y':['b']}                                 ~ a b
          to       ~ {'to':['@allison','all']}                           ~ @allison all
          """)
  void findsRecipients(String path, String json, String expected) {
    List<String> all = List.of(expected.split(" "));
    assertThat(recipients("json:" + path).json(json).demand()).isEqualTo(Demand.of(all.size()));
    assertThat(recipients("json:" + path).json(json).inChunksOf(1).kept()).isEqualTo(all);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '`',
      textBlock =
          """
          to    ~ ``                                       ~ the body is empty
          to    ~ ` `                                      ~ blank
          to    ~ {'to':['secret','sec                     ~ valid JSON in UTF-8: see line 1, column
          to    ~ {'to':['secret']                         ~ valid JSON
          to    ~ {'to':secret}                            ~ valid JSON
          to    ~ {'to':['secret',]}                       ~ valid JSON
          to    ~ {'to':'a'} secret                        ~ valid JSON
          to    ~ {'to':'a'}{'to':'secret'}                ~ goes on after
          to    ~ to=secret                                ~ valid JSON
          to    ~ {'to':[]}                                ~ no recipient in json:to
          to    ~ {'to':' , '}                             ~ no recipient in json:to
          to    ~ {'to':['a',true]}                        ~ true or false
          to    ~ {'to':['a',{'id':'secret'}]}             ~ an object
          to    ~ {'to':'a','to':'secret'}                 ~ duplicate key on the path of json:to
          to    ~ {'to':null,'t\\u006f':'secret'}          ~ duplicate key
          a.to  ~ {'a':{'to':'x'},'a':1}                   ~ duplicate key
          *.to  ~ {'secret':{'to':'x'},'secret':{'to':1}}  ~ duplicate key
          """)
  void refusesWhatItCannotCountWithoutQuotingIt(String path, String json, String cause) {
    assertThat(recipients("json:" + path).broadcastSize(50).json(json).refusal())
        .startsWith("INVALID")
        .contains(cause)
        .doesNotContain("secret");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aByteOrderMarkIsNoObstacle(String charset) {
    byte[] body =
        (Blanks.BYTE_ORDER_MARK + "{\"to\":\"甲，乙\"}\r\n").getBytes(Charset.forName(charset));
    assertThat(recipients("json:to").body(body).kept()).containsExactly("甲", "乙");
    assertThat(recipients("json:to").body(body).inChunksOf(1).kept()).containsExactly("甲", "乙");
  }

  @Test
  void anArrayWrittenIntoATextGivesItsElements() {
    Requests request = recipients("json:to").separators("");
    assertThat(request.json("{'to':'[\\'a\\',7,\\'[1]\\']'}").kept())
        .containsExactly("a", "7", "[1]");
    assertThat(request.json("{'to':['[vip]a','token[b]']}").kept())
        .containsExactly("[vip]a", "token[b]");
    assertThat(request.json("{'to':'[]'}").refusal()).contains("no recipient");
    assertThat(request.json("{'to':'[a, b]'}").refusal()).contains("broken JSON array");
  }

  @Test
  void marksPastedFromAnAddressBookMakeNoNewRecipient() {
    assertThat(recipients("json:to").json("{'to':'\\u202a1\\u202c,\\u200e1,\\u2060'}").kept())
        .containsExactly("1", "1");
  }

  @Test
  void aCommaInAnotherEncodingIsRefusedRatherThanMissed() {
    byte[] body = "{\"to\":\"1，2\"}".getBytes(Charset.forName("GBK"));
    assertThat(recipients("json:to").body(body).refusal()).contains("UTF-8");
  }

  @Test
  void nestingHasALimitOnAndOffThePath() {
    int arrays = JsonText.DEEPEST - 1;
    String deepest = "[".repeat(arrays) + "1" + "]".repeat(arrays);
    assertThat(recipients("json:to").json("{'to':" + deepest + "}").messages()).isOne();
    for (String key : List.of("to", "other")) {
      assertThat(recipients("json:to").json("{'" + key + "':" + "[".repeat(500_000)).refusal())
          .startsWith("INVALID")
          .contains("200 levels");
    }
  }

  @Test
  void allSelectorsShareOneDocument() {
    Demand demand =
        recipients("json:to", "json:cc.id")
            .count("json:parts")
            .per("json:cc.app", "json:parts")
            .capped(10)
            .json("{'cc':{'id':['c'],'app':'shop'},'parts':2,'to':'a,b'}")
            .demand();
    assertThat(demand.messages()).isEqualTo(6);
    assertThat(demand.recipients()).containsExactly("a", "b", "c");
    assertThat(demand.perValues()).isEqualTo(Map.of("json:cc.app", "shop", "json:parts", "2"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"gzip", "GZIP", "x-gzip"})
  void readsGzip(String encoding) {
    Requests request = recipients("json:to").header("Content-Encoding", encoding);
    assertThat(request.body(gzip("{\"to\":[1,2,3]}")).messages()).isEqualTo(3);
  }

  @Test
  void readsEveryGzipMemberWhereverTheChunksEnd() {
    byte[] body = gzip("to=1", "", ",2", ",3");
    for (int size = 1; size <= body.length; size++) {
      Requests request = recipients("form:to").header("Content-Encoding", "gzip");
      assertThat(request.body(body).inChunksOf(size).messages()).isEqualTo(3);
    }
  }

  @Test
  void gzipMayInflateToTheLimitAndNoFurther() {
    Requests request = recipients("json:to").header("Content-Encoding", "gzip").maxBodySize(50_000);
    String json = "{\"to\":1}";
    assertThat(request.body(gzip(json + " ".repeat(50_000 - json.length()))).messages()).isOne();
    assertThat(request.body(gzip("\0".repeat(50_001))).refusal())
        .startsWith("TOO_LARGE")
        .contains("max-body-size");
  }

  @Test
  void brokenGzipIsRefused() {
    byte[] whole = gzip("{\"to\":1}");
    byte[] emptyMembers = gzip(Collections.nCopies(20_000, "").toArray(String[]::new));
    Requests request = recipients("json:to").header("Content-Encoding", "gzip");
    assertThat(request.body(Arrays.copyOf(whole, whole.length - 1)).refusal()).contains("gzip");
    assertThat(request.json("{'to':1}").refusal()).contains("gzip");
    assertThat(request.body(emptyMembers).refusal()).startsWith("INVALID");
  }

  @Test
  void anUnknownEncodingIsRefusedOnlyWhereTheBodyIsRead() {
    assertThat(recipients("json:to").header("Content-Encoding", "zstd").json("{'to':1}").refusal())
        .contains("Content-Encoding");
    Requests byQuery = recipients("query:to").query("to=1,2").header("Content-Encoding", "zstd");
    assertThat(byQuery.body("anything").messages()).isEqualTo(2);
  }
}
