package dev.windowlimit.internal.count;

import static dev.windowlimit.internal.count.Requests.gzip;
import static dev.windowlimit.internal.count.Requests.recipients;
import static dev.windowlimit.internal.count.Requests.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.windowlimit.internal.body.Body;
import dev.windowlimit.policy.Demand;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpMethod;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.web.server.MockServerWebExchange;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.util.pattern.PathPatternParser;
import reactor.core.publisher.Mono;

/** Counts, broadcasts and {@code per} values. */
class DemandReaderTest {

  @Test
  void withNoSelectorARequestIsOneMessage() {
    assertThat(route().body("not read").demand()).isEqualTo(Demand.of(1));
  }

  @Test
  void aBodyThatNoSelectorNamesIsNotParsed() {
    assertThat(recipients("query:to").query("to=a,b").body("{broken").demand().messages())
        .isEqualTo(2);
    assertThat(recipients("json:to").body("{broken").refusal()).startsWith("INVALID");
  }

  @ParameterizedTest
  @ValueSource(strings = {"12", "'12'", "' 012 '", "12.0", "[12]", "[null,'',12]", "'１２'"})
  void aCountIsAWholeNumberHoweverItIsTyped(String count) {
    assertThat(route().count("json:n").json("{'n':" + count + "}").messages()).isEqualTo(12);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '`',
      textBlock =
          """
          0        ~ whole number
          -3       ~ whole number
          2.5      ~ whole number
          1e3      ~ whole number
          '1.000'  ~ whole number
          '1,000'  ~ whole number
          '.0'     ~ whole number
          'many'   ~ whole number
          true     ~ whole number
          null     ~ missing
          ''       ~ missing
          [2,2]    ~ several values
          {}       ~ an object
          """)
  void anyOtherCountIsRefused(String count, String cause) {
    assertThat(route().count("json:n").json("{'n':" + count + "}").refusal())
        .startsWith("INVALID: The count value, json:n,")
        .contains(cause);
  }

  @Test
  void aCountMultipliesTheRecipientsWithoutOverflow() {
    Requests request = recipients("query:to").count("query:n").broadcastSize(Long.MAX_VALUE);
    assertThat(request.query("to=a,b&n=500000000").messages()).isEqualTo(Demand.MAX_MESSAGES);
    assertThat(request.query("to=a,b&n=500000001").refusal()).startsWith("TOO_LARGE");
    assertThat(request.query("to=a&n=18446744073709551617").refusal()).startsWith("TOO_LARGE");
    assertThat(request.query("to=@all,@all&n=4294967296").refusal()).startsWith("TOO_LARGE");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '`',
      textBlock =
          """
          {'text':'hi'}                      ~ 100 ~ no recipient in json:to
          {'to':null}                        ~ 100 ~ no recipient in json:to
          {'to':' @all '}                    ~ 100 ~ everyone
          {'to':'@ALL'}                      ~ 100 ~ everyone
          {'to':'a|@all'}                    ~ 101 ~ everyone
          [{'to':'@all'},{'to':'@all'}]      ~ 200 ~ everyone
          {'to':'','group':'4|5'}            ~ 100 ~ json:group marks a broadcast
          {'to':'a|b','group':0}             ~ 102 ~ json:group marks a broadcast
          {'to':'a','group':{'tag':1}}       ~ 101 ~ json:group marks a broadcast
          {'to':'@all','group':true}         ~ 100 ~ everyone
          """)
  void aBroadcastCostsItsSizeOrIsRefused(String json, long messages, String cause) {
    Requests request = recipients("json:to").broadcastWhen("json:group").json(json);
    assertThat(request.refusal()).startsWith("INVALID").contains(cause, "broadcast-size");
    assertThat(request.broadcastSize(100).messages()).isEqualTo(messages);
    assertThat(request.capped(1000).refusal()).contains(cause, "needs them named");
  }

  @ParameterizedTest
  @ValueSource(strings = {"null", "''", "' '", "[]", "false"})
  void anUnsetFieldMarksNoBroadcast(String group) {
    Requests request = recipients("json:to").broadcastWhen("json:group");
    assertThat(request.json("{'to':'a|b','group':" + group + "}").messages()).isEqualTo(2);
  }

  @Test
  void aBroadcastNeedsNoRecipientSelector() {
    Requests request = route().broadcastWhen("query:topic").broadcastSize(30);
    assertThat(request.messages()).isOne();
    assertThat(request.query("topic=news").messages()).isEqualTo(30);
  }

  @Test
  void underACapRecipientsHaveALimit() {
    Requests request = recipients("query:to", "query:cc").capped(3);
    assertThat(request.query("cc=c&to=a,b").demand().recipients()).containsExactly("a", "b", "c");
    assertThat(request.query("cc=c,d&to=a,b").refusal())
        .isEqualTo(
            "TOO_LARGE: The request has 4 recipients, and max-recipients is 3. Split the batch.");
  }

  @Test
  void perValuesComeFromEveryKindOfSelector() {
    ServerWebExchange exchange =
        MockServerWebExchange.from(
                MockServerHttpRequest.get("/send?app=a,b")
                    .header("X-Peer", " [::1] ")
                    .header("plan", "gold")
                    .remoteAddress(new InetSocketAddress("::1", 4711)))
            .mutate()
            .principal(Mono.just(() -> "billing"))
            .build();
    ServerWebExchangeUtils.putUriTemplateVariables(exchange, Map.of("tenant", "t1"));
    DemandReader reader =
        route()
            .per("Header:X-Peer", "query:app", "path:tenant", "ip", "principal", "bean:plan")
            .reader();

    assertThat(reader.read(exchange, Body.EMPTY, work -> work).block().perValues())
        .isEqualTo(
            Map.of(
                "header:x-peer", "[::1]",
                "query:app", "a,b",
                "path:tenant", "t1",
                "ip", "::1",
                "principal", "billing",
                "bean:plan", "gold"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"header:a", "query:a", "form:a", "json:a", "path:a", "ip", "principal", "bean:a"})
  void aMissingPerValueIsRefused(String selector) {
    assertThat(route().per(selector).refusal())
        .isEqualTo("INVALID: The per value, " + selector + ", is missing.");
  }

  @Test
  void semicolonsInAPathPartRecipientsAndMakeNoNewPerValue() {
    var request = MockServerHttpRequest.method(HttpMethod.POST, URI.create("/t1;v=2/a,b;%2B1;d"));
    ServerWebExchange exchange = MockServerWebExchange.from(request);
    Map<String, String> variables =
        PathPatternParser.defaultInstance
            .parse("/{tenant}/{to}")
            .matchAndExtract(exchange.getRequest().getPath())
            .getUriVariables();
    ServerWebExchangeUtils.putUriTemplateVariables(exchange, variables);
    DemandReader reader = recipients("path:to").per("path:tenant").capped(10).reader();

    Demand demand = reader.read(exchange, Body.EMPTY, work -> work).block();

    assertThat(demand.recipients()).containsExactly("a", "b", "+1", "d");
    assertThat(demand.perValues()).isEqualTo(Map.of("path:tenant", "t1"));
  }

  @Test
  void anUnexpectedFailureIsSignalledSoThatTheBodyIsReleased() {
    ServerWebExchange exchange = route().exchange();
    exchange.getAttributes().put(ServerWebExchangeUtils.URI_TEMPLATE_VARIABLES_ATTRIBUTE, "no map");
    Mono<Demand> demand = recipients("path:to").reader().read(exchange, Body.EMPTY, work -> work);
    assertThatThrownBy(demand::block).isInstanceOf(ClassCastException.class);
  }

  @Test
  void aPerValueIsSingleAndBounded() {
    assertThat(route().per("header:a").header("a", "x").header("a", "y").refusal())
        .contains("several values");
    assertThat(route().per("header:a").header("a", "[1,2]").refusal()).contains("several values");
    assertThat(route().per("form:a").body("a=" + "x".repeat(OneValue.LONGEST + 1)).refusal())
        .contains("longer than");
  }

  @Test
  void aSecondSubscriptionCountsAfresh() {
    Requests large = recipients("json:to").json("{'to':[1,2]}" + " ".repeat(100_000));
    assertThat(large.read().repeat(1).map(Demand::messages).toIterable()).containsExactly(2L, 2L);
    Mono<Demand> withBean = large.per("bean:plan").header("plan", "gold").read();
    assertThat(withBean.repeat(1).map(Demand::messages).toIterable()).containsExactly(2L, 2L);
  }

  @Test
  void onlyLargeOrCompressedBodiesChangeThreads() {
    String json = "{\"to\":1}";
    assertThat(threadOf(recipients("json:to").body(json))).isSameAs(Thread.currentThread());
    assertThat(threadOf(recipients("query:to").query("to=1").body(" ".repeat(100_000))))
        .isSameAs(Thread.currentThread());
    assertThat(threadOf(recipients("json:to").body(json + " ".repeat(100_000))).getName())
        .startsWith("window-limit-count");
    Requests compressed = recipients("json:to").header("Content-Encoding", "gzip").body(gzip(json));
    assertThat(threadOf(compressed).getName()).startsWith("window-limit-count");
  }

  @Test
  void tooManyJsonSelectorsAreRefusedAtOnce() {
    String[] paths = new String[64];
    Arrays.setAll(paths, i -> "json:k" + i);
    assertThatThrownBy(() -> recipients(paths).reader()).hasMessageContaining("at most 63");
    String[] most = Arrays.copyOf(paths, 63);
    assertThat(recipients(most).json("{'k0':1,'k62':2}").messages()).isEqualTo(2);
  }

  private static Thread threadOf(Requests request) {
    return request.read().map(demand -> Thread.currentThread()).block();
  }
}
