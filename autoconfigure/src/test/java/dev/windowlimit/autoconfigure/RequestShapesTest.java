package dev.windowlimit.autoconfigure;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.serverError;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathMatching;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.http.trafficlistener.DoNothingWiremockNetworkTrafficListener;
import dev.windowlimit.testing.Loopback;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests as providers want them are counted by a real gateway, and arrive byte for byte. */
class RequestShapesTest {

  private static final String JSON = "application/json; charset=UTF-8";
  private static final String FORM = "application/x-www-form-urlencoded";
  private static final String TO = "recipients: 'json:to'";

  /** What the provider's socket received. WireMock's own record inflates gzip. */
  private static final StringBuffer WIRE = new StringBuffer();

  private static final Shape CAMPAIGN =
      json(
          "10,000 recipients in 310 KB",
          TO,
          "{'to':[" + numbers(10_000, "'subscriber-00001-%d'", ",") + "]}");

  private static WireMockServer provider;
  private static TestGateway gateway;

  /** A request, and the arguments of its route. Headers are names and values in turn. */
  record Shape(String name, String arguments, String query, byte[] body, List<String> headers) {

    Shape header(String name, String value) {
      List<String> more = Stream.concat(headers.stream(), Stream.of(name, value)).toList();
      return new Shape(this.name, arguments, query, body, more);
    }

    Shape gzip() {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
        out.write(body);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return coded("gzip", bytes.toByteArray());
    }

    Shape deflate(boolean raw) {
      Deflater deflater = new Deflater(Deflater.DEFAULT_COMPRESSION, raw);
      deflater.setInput(body);
      deflater.finish();
      byte[] bytes = new byte[body.length + 64];
      int length = deflater.deflate(bytes);
      deflater.end();
      return coded("deflate", Arrays.copyOf(bytes, length));
    }

    Shape coded(String coding, byte[] bytes) {
      return new Shape(name + ", " + coding, arguments, query, bytes, headers)
          .header("Content-Encoding", coding);
    }

    /** The same text in another charset. */
    Shape in(String charset) {
      byte[] bytes = new String(body, UTF_8).getBytes(Charset.forName(charset));
      return new Shape(name + ", " + charset, arguments, query, bytes, headers);
    }

    Arguments gives(Object... outcome) {
      return Arguments.of(Stream.concat(Stream.of(this), Stream.of(outcome)).toArray());
    }

    /** Shapes with the same arguments share a route. */
    String route() {
      return "r" + Integer.toHexString(arguments.hashCode());
    }

    @Override
    public String toString() {
      return name;
    }
  }

  static Stream<Arguments> inFields() {
    String multipart =
        Stream.of("a@example.com, b@example.com", "c@example.com")
            .map(to -> "--x1\r\nContent-Disposition: form-data; name=\"to\"\r\n\r\n" + to + "\r\n")
            .collect(joining("", "", "--x1--\r\n"));
    return Stream.of(
        query(
                "commas in a signed query",
                "recipients: 'query:PhoneNumbers'",
                "Sig=a%2fB%3D+~&PhoneNumbers=171%2c172,173&Empty=&Flag")
            .gives(3),
        query(
                "1,000 numbers in 14 KB",
                "recipients: 'query:to'",
                "to=" + numbers(1000, "%d", "%2C"))
            .gives(1000),
        query("a repeated field", "recipients: 'query:to'", "to=171&to=172&to=171&x=1").gives(3),
        query("a count in a header", "count: 'header:X-Messages'", "a=1")
            .header("X-Messages", "12")
            .gives(12),
        query("a repeated header", "recipients: 'header:X-To'", "a=1")
            .header("X-To", "171, 172")
            .header("X-To", "[\"173\",174]")
            .gives(4),
        body(
                "a JSON array in a field",
                "recipients: 'form:PhoneNumberJson'",
                FORM,
                "SignNameJson=%5B%22a%22%5D&PhoneNumberJson=%5B%22171%22%2C+%22172%22%5D")
            .gives(2),
        body(
                "commas in a form",
                "recipients: 'form:to'",
                FORM,
                "to=%2B171%2C%2b172,173&text=a+b%20c")
            .gives(3),
        body(
                "segments for each",
                "recipients: 'form:To', count: 'header:X-Segments'",
                FORM,
                "Body=long&To=%2B15005550006&To=%2B15005550007")
            .header("X-Segments", "4")
            .gives(8),
        body(
                "a multipart form",
                "recipients: 'form:to'",
                "multipart/form-data; boundary=x1",
                multipart)
            .gives(3));
  }

  static Stream<Arguments> inJson() {
    String devices = "recipients: 'json:audience.registration_id', broadcast-size: 250";
    Shape batch =
        json("an array at the root", TO, "[{'to':['Token[1]','Token[2]']},{'to':'Token[3]'}]");
    return Stream.of(
        json(
                "an array",
                "recipients: 'json:PhoneNumberSet'",
                "{ 'SignName' : '店',\r\n\t'PhoneNumberSet':['+86171','172','173'] }\n")
            .gives(3),
        json(
                "nested arrays",
                "recipients: 'json:messages.destinations.to'",
                "{'messages':[{'destinations':[{'to':'1'}]},{'destinations':[{'to':'2'},{'to':'3'},{'to':'4'}]}]}")
            .gives(4),
        json("named devices", devices, "{'audience':{'registration_id':['d1','d2','d3']}}")
            .gives(3),
        json("a broadcast", devices, "{'audience':'all'}").gives(250),
        json(
                "members of an object",
                "recipients: 'json:pushlist.*.target'",
                "{'pushlist':{'k1':{'target':'d1'},'k2':{'target':'d2'},'k3':{'target':'d1'}}}")
            .gives(3),
        json(
                "one token",
                "recipients: 'json:message.token'",
                "{'message':{'data':{'k':'1,2'},'token':'f9:Z_-q'}}")
            .gives(1),
        batch.gives(3),
        batch.gzip().gives(3),
        json(
                "Chinese text",
                "recipients: 'json:touser'",
                "{'text':{'content':'早上好，\\u4f60'},'touser':['w1','w2']}")
            .gives(2),
        body(
                "pipes, as plain text",
                "recipients: 'json:touser'",
                "text/plain",
                "{\"touser\":\"li|wang | zhao |sun\"}")
            .gives(4),
        json("typed by hand", TO, "{'to':' 171，172\\n173 ,'}").gives(3),
        json("numbers", TO, "{'to':[17100000001,17100000002,17100000003]}").gives(3),
        json("a namesake further down", TO, "{'to':'171','reply':{'to':['172','173']}}").gives(1),
        CAMPAIGN.gives(10_000),
        CAMPAIGN.gzip().gives(10_000));
  }

  static Stream<Arguments> inOtherCodingsAndCharsets() {
    // {"to":[1,2,3],"text":"the government information is available"}
    byte[] brotli =
        HexFormat.of()
            .parseHex(
                "1f3e00f82d0eccf33bc506b160e7464ecd879a25a66b6f8bd06de12d9dbe9299a9b2b796049860a492"
                    + "5fd412cee4cac291075e4f40");
    // In GBK, these two characters end in the bytes of a backslash and a pipe.
    String chinese = "{\"text\":\"乗\",\"to\":\"亅，171；172\"}";
    Shape gbk = body("Chinese", TO, "application/json;charset=GBK", chinese).in("GBK");
    return Stream.of(
        CAMPAIGN.deflate(false).gives(10_000),
        CAMPAIGN.deflate(true).gives(10_000),
        json("three numbers", TO, "").coded("br", brotli).gives(3),
        gbk.gives(3),
        gbk.gzip().gives(3),
        body("from .NET", TO, "application/json; charset=utf-16", chinese).in("UTF-16LE").gives(3),
        body(
                "a multipart form",
                "recipients: 'form:to'",
                "multipart/form-data; charset=GBK; boundary=x1",
                "--x1\r\nContent-Disposition: form-data; name=\"to\"\r\n\r\n亅、171\r\n--x1--\r\n")
            .in("GBK")
            .gives(2),
        json("list marks and tabs", TO, "{'to':'171；172、173\\t174'}").gives(4),
        query("tabs in a header", "recipients: 'header:X-To'", "a=1")
            .header("X-To", "171\t172")
            .gives(2));
  }

  static Stream<Arguments> uncountable() {
    Shape padded = json("3 MB", TO, "{'to':1}" + " ".repeat(3_000_000));
    return Stream.of(
        json("@all with no size", "recipients: 'json:touser'", "{'touser':'@all'}")
            .gives(400, "broadcast-size"),
        query("a count of zero", "count: 'header:X-Messages'", "a=1")
            .header("X-Messages", "0")
            .gives(400, "1 or more"),
        json("nobody", TO, "{'to':[ ]}").gives(400, "no recipient"),
        json("cut off", TO, "{'to':['171','17").gives(400, "valid JSON"),
        json("a duplicate key", TO, "{'to':'171','to':['172','173']}").gives(400, "duplicate key"),
        json("deep", TO, "[".repeat(100_000)).gives(400, "nesting"),
        CAMPAIGN.coded("zstd", CAMPAIGN.body()).gives(400, "Content-Encoding"),
        CAMPAIGN.coded("br", CAMPAIGN.body()).gives(400, "valid br"),
        body("not GBK", TO, "application/json; charset=GBK", "{\"to\":\"171ÿ\"}")
            .in("ISO-8859-1")
            .gives(400, "charset"),
        padded.deflate(true).gives(413, "max-body-size"),
        padded.gzip().gives(413, "max-body-size"));
  }

  @BeforeAll
  static void start() {
    provider =
        new WireMockServer(
            options()
                .bindAddress(Loopback.HOST)
                .dynamicPort()
                .jettyHeaderRequestSize(32 * 1024)
                .networkTrafficListener(
                    new DoNothingWiremockNetworkTrafficListener() {
                      @Override
                      public void incoming(Socket socket, ByteBuffer bytes) {
                        WIRE.append(ISO_8859_1.decode(bytes.duplicate()));
                      }
                    }));
    provider.start();
    provider.stubFor(any(anyUrl()).willReturn(ok()));
    provider.stubFor(any(urlPathMatching("/retry-.*")).willReturn(serverError()));

    String retry = "{ name: Retry, args: { retries: 1, methods: POST } }";
    String cache = "{ name: CacheRequestBody, args: { bodyClass: java.lang.String } }";
    String routes =
        Stream.of(inFields(), inJson(), inOtherCodingsAndCharsets(), uncountable())
            .flatMap(cases -> cases.map(arguments -> (Shape) arguments.get()[0]))
            .map(shape -> route(shape.route(), limit(shape.arguments())))
            .distinct()
            .collect(joining());
    gateway =
        TestGateway.with(
                "spring.cloud.gateway.server.webflux.routes:\n"
                    + routes
                    + route("plain", "")
                    + route("retry-before", retry + ", " + limit(TO))
                    + route("retry-after", limit(TO) + ", " + retry)
                    + route("cache-before", cache + ", " + limit(TO))
                    + route("cache-after", limit(TO) + ", " + cache)
                    + route("dry-run", limit(TO + ", dry-run: true")))
            .property("server.netty.max-initial-line-length", "32KB")
            .property("window-limit.redis-timeout", "10s")
            .property("spring.http.codecs.max-in-memory-size", "1MB")
            .start();
  }

  @AfterAll
  static void stop() {
    gateway.close();
    provider.stop();
  }

  @BeforeEach
  void clearWire() {
    WIRE.setLength(0);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"inFields", "inJson", "inOtherCodingsAndCharsets"})
  void isCountedAndArrivesUnchanged(Shape shape, int messages) {
    for (boolean chunked : new boolean[] {false, true}) {
      send("plain", shape, chunked);
      Received unfiltered = received().get(0);

      HttpResponse<String> answer = send(shape.route(), shape, chunked);

      assertThat(answer.statusCode()).as(answer.body()).isEqualTo(200);
      assertThat(answer.headers().firstValue("RateLimit").orElseThrow()).endsWith(";c=" + messages);
      List<Received> received = received();
      assertThat(received).hasSize(1);
      Received request = received.get(0);
      assertThat(request.line())
          .isEqualTo("%s /%s%s HTTP/1.1", method(shape), shape.route(), shape.query());
      assertThat(request.headers()).isEqualTo(unfiltered.headers());
      for (int i = 0; i < shape.headers().size(); i += 2) {
        assertThat(request.headers())
            .contains(shape.headers().get(i) + ": " + shape.headers().get(i + 1));
      }
      assertThat(request.body()).isEqualTo(shape.body());
    }
  }

  @Test
  void theGatewayItselfGathersARepeatedQueryField() {
    Shape scattered = query("scattered", "recipients: 'query:to'", "to=171&x=1&to=172");
    send("plain", scattered, false);
    HttpResponse<String> answer = send(scattered.route(), scattered, false);

    assertThat(answer.headers().firstValue("RateLimit").orElseThrow()).endsWith(";c=2");
    assertThat(received())
        .hasSize(2)
        .allSatisfy(request -> assertThat(request.line()).contains("?to=171&to=172&x=1 "));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("uncountable")
  void isRefusedAndNotForwarded(Shape shape, int status, String cause) {
    HttpResponse<String> answer = send(shape.route(), shape, false);

    assertThat(answer.statusCode()).isEqualTo(status);
    assertThat(answer.body()).contains(cause).doesNotContain("171");
    assertThat(received()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"retry-before", "retry-after", "cache-before", "cache-after", "dry-run"})
  void everyAttemptCarriesTheWholeBodyWhoeverElseReadsIt(String route) {
    boolean retried = route.startsWith("retry");

    assertThat(send(route, CAMPAIGN, true).statusCode()).isEqualTo(retried ? 500 : 200);

    assertThat(received())
        .hasSize(retried ? 2 : 1)
        .allSatisfy(request -> assertThat(request.body()).isEqualTo(CAMPAIGN.body()));
  }

  private static HttpResponse<String> send(String route, Shape shape, boolean chunked) {
    HttpRequest.Builder request = gateway.request("/" + route + shape.query());
    for (int i = 0; i < shape.headers().size(); i += 2) {
      request.header(shape.headers().get(i), shape.headers().get(i + 1));
    }
    BodyPublisher body =
        chunked && shape.body().length > 0
            ? BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(shape.body()))
            : BodyPublishers.ofByteArray(shape.body());
    return gateway.send(request.method(method(shape), body));
  }

  private static String method(Shape shape) {
    return shape.body().length == 0 ? "GET" : "POST";
  }

  record Received(String line, List<String> headers, byte[] body) {}

  /** Takes the requests off the wire, with only the framing of chunks removed. */
  private static List<Received> received() {
    String wire = WIRE.toString();
    WIRE.setLength(0);
    return Stream.of(wire.split("(?=(?:GET|POST) /\\S+ HTTP/1.1\r\n)"))
        .filter(request -> !request.isEmpty())
        .map(RequestShapesTest::parse)
        .toList();
  }

  private static Received parse(String request) {
    String[] headAndBody = request.split("\r\n\r\n", 2);
    List<String> head = new ArrayList<>(headAndBody[0].lines().toList());
    boolean chunked = head.stream().anyMatch("transfer-encoding: chunked"::equalsIgnoreCase);
    String body = chunked ? joinChunks(headAndBody[1]) : headAndBody[1];
    return new Received(head.remove(0), head, body.getBytes(ISO_8859_1));
  }

  private static String joinChunks(String chunks) {
    StringBuilder body = new StringBuilder();
    int position = 0;
    while (position < chunks.length()) {
      int start = chunks.indexOf("\r\n", position) + 2;
      int end = start + Integer.parseInt(chunks, position, start - 2, 16);
      body.append(chunks, start, end);
      position = end + 2;
    }
    return body.toString();
  }

  private static Shape query(String name, String arguments, String query) {
    return new Shape(name, arguments, "?" + query, new byte[0], List.of());
  }

  private static Shape body(String name, String arguments, String contentType, String body) {
    return new Shape(name, arguments, "?token=a%2Bb", body.getBytes(UTF_8), List.of())
        .header("Content-Type", contentType)
        .header("Authorization", "HMAC  Signed=a;b, Signature=c==");
  }

  private static Shape json(String name, String arguments, String withApostrophes) {
    return body(name, arguments, JSON, withApostrophes.replace('\'', '"'));
  }

  private static String numbers(int count, String format, String separator) {
    return IntStream.range(0, count)
        .mapToObj(i -> format.formatted(17_000_000_000L + i))
        .collect(joining(separator));
  }

  private static String limit(String arguments) {
    return "{ name: WindowLimit, args: { limit: 1000000/1h, max-wait: 30s, " + arguments + " } }";
  }

  private static String route(String id, String filters) {
    return "  - { id: %s, uri: 'http://%s:%d', predicates: [ Path=/%s ], filters: [ %s ] }\n"
        .formatted(id, Loopback.HOST, provider.port(), id, filters);
  }
}
