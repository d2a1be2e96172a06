package dev.windowlimit.internal.count;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.body.Bodies;
import dev.windowlimit.internal.engine.CountingPool;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import dev.windowlimit.policy.RefusedException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import org.springframework.http.HttpMethod;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.web.server.MockServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Builds a route's counting and a request, and reads the one with the other. */
public final class Requests {

  private static final Scheduler POOL = CountingPool.start();

  private List<Selector> recipients = List.of();
  private List<Selector> broadcastWhen = List.of();
  private List<Selector> per = List.of();
  private String separators = Counting.DEFAULT_SEPARATORS;
  private Selector count;
  private Long broadcastSize;
  private int maxBodySize = 2 << 20;
  private int maxRecipients;
  private String query = "";
  private final List<String[]> headers = new ArrayList<>();
  private byte[] body = {};
  private int chunkSize = 8192;

  public static Requests route() {
    return new Requests();
  }

  static Requests recipients(String... selectors) {
    Requests route = route();
    route.recipients = parse(selectors);
    return route;
  }

  Requests separators(String characters) {
    separators = characters;
    return this;
  }

  Requests count(String selector) {
    count = SelectorSyntax.parse(selector);
    return this;
  }

  Requests broadcastWhen(String... selectors) {
    broadcastWhen = parse(selectors);
    return this;
  }

  Requests broadcastSize(long size) {
    broadcastSize = size;
    return this;
  }

  public Requests per(String... selectors) {
    per = parse(selectors);
    return this;
  }

  Requests maxBodySize(int bytes) {
    maxBodySize = bytes;
    return this;
  }

  Requests capped(int most) {
    maxRecipients = most;
    return this;
  }

  Requests query(String raw) {
    query = "?" + raw;
    return this;
  }

  Requests header(String name, String value) {
    headers.add(new String[] {name, value});
    return this;
  }

  /** The body, with double quotes for apostrophes. */
  Requests json(String text) {
    return body(text.replace('\'', '"'));
  }

  Requests body(String text) {
    return body(text.getBytes(UTF_8));
  }

  Requests body(byte[] bytes) {
    body = bytes;
    return this;
  }

  Requests inChunksOf(int bytes) {
    chunkSize = bytes;
    return this;
  }

  public DemandReader reader() {
    return new DemandReader(
        new Counting(recipients, separators, count, broadcastWhen, broadcastSize),
        per,
        null,
        bean -> exchange -> Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst(bean)),
        maxBodySize,
        maxRecipients);
  }

  MockServerWebExchange exchange() {
    var request = MockServerHttpRequest.method(HttpMethod.POST, URI.create("/send" + query));
    headers.forEach(header -> request.header(header[0], header[1]));
    return MockServerWebExchange.from(request);
  }

  Mono<Demand> read() {
    return reader()
        .read(exchange(), Bodies.of(split(body, chunkSize)), work -> work.subscribeOn(POOL));
  }

  Demand demand() {
    return read().block();
  }

  long messages() {
    return demand().messages();
  }

  /** The recipients, as a recipient cap gets them. */
  List<String> kept() {
    return capped(Integer.MAX_VALUE).demand().recipients();
  }

  /** The refusal's reason and detail. */
  String refusal() {
    try {
      throw new AssertionError("Not refused: " + demand());
    } catch (RefusedException refused) {
      Refusal refusal = refused.refusal();
      return refusal.reason() + ": " + refusal.detail();
    }
  }

  public static List<byte[]> split(byte[] bytes, int size) {
    List<byte[]> chunks = new ArrayList<>();
    for (int from = 0; from < bytes.length; from += size) {
      chunks.add(Arrays.copyOfRange(bytes, from, Math.min(bytes.length, from + size)));
    }
    return chunks;
  }

  /** One gzip member for each text. */
  static byte[] gzip(String... members) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (String member : members) {
      try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
        out.write(member.getBytes(UTF_8));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return bytes.toByteArray();
  }

  /** Deflate in zlib's wrapper, or raw. */
  static byte[] deflate(String text, boolean raw) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    Deflater deflater = new Deflater(Deflater.DEFAULT_COMPRESSION, raw);
    try (DeflaterOutputStream out = new DeflaterOutputStream(bytes, deflater)) {
      out.write(text.getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      deflater.end();
    }
    return bytes.toByteArray();
  }

  private static List<Selector> parse(String... selectors) {
    return Arrays.stream(selectors).map(SelectorSyntax::parse).toList();
  }
}
