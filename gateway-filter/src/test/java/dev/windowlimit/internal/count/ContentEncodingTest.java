package dev.windowlimit.internal.count;

import static dev.windowlimit.internal.count.Requests.deflate;
import static dev.windowlimit.internal.count.Requests.gzip;
import static dev.windowlimit.internal.count.Requests.recipients;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.sun.management.ThreadMXBean;
import dev.windowlimit.policy.RefusedException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Java has no Brotli encoder, so those bytes were made with Node's, with a window of 16 MB. */
class ContentEncodingTest {

  private static final String THREE =
      "{\"to\":[1,2,3],\"text\":\"the government information is available\"}";

  private static final byte[] THREE_IN_BROTLI =
      hex(
          "1f3e00f82d0eccf33bc506b160e7464ecd879a25a66b6f8bd06de12d9dbe9299a9b2b796049860a4925fd4"
              + "12cee4cac291075e4f40");

  /** An error code of 7, and then a text that fills 100 MB. */
  static final byte[] BROTLI_BOMB =
      hex(
          "cfffff7f00046a72e4c779db9b07d2076dad9c44950713a12cc797d15187f3fe1fe5075d1ec4e2ffff3f00"
              + "1200715800baf7fffcffff074002200e0b40f7fe9fffffff004800c46101e8defff3ffff1f00098038"
              + "2c00ddfbfffc07af072001108705a08b5d0f");

  static Stream<Arguments> threeRecipients() {
    return Stream.of(
        Arguments.of("gzip", gzip(THREE)),
        Arguments.of("deflate", deflate(THREE, false)),
        Arguments.of("deflate", deflate(THREE, true)),
        Arguments.of("br", THREE_IN_BROTLI));
  }

  static Stream<Arguments> fiftyThousandBytes() {
    String json = "%-50000s".formatted("{\"to\":1}");
    return Stream.of(
        Arguments.of("deflate", deflate(json, false)),
        Arguments.of("deflate", deflate(json, true)),
        Arguments.of("br", hex("1f4fc3f88dd32532179bab4574e8f63448cc5b9ff82d1018b00b30850e")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("threeRecipients")
  void isReadWhereverTheChunksEnd(String coding, byte[] body) {
    for (int size = 1; size <= body.length; size++) {
      assertThat(in(coding).body(body).inChunksOf(size).messages()).isEqualTo(3);
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("threeRecipients")
  void isRefusedWhereverItIsCutOff(String coding, byte[] body) {
    for (int length = 1; length < body.length; length++) {
      assertThat(in(coding).body(Arrays.copyOf(body, length)).refusal())
          .as("%d bytes", length)
          .startsWith("INVALID")
          .contains("valid " + coding);
    }
    assertThat(in(coding).body(THREE).refusal()).contains("valid " + coding);
  }

  /** Raw deflate and Brotli have no checksum, so some damage gives other, valid JSON. */
  @ParameterizedTest(name = "{0}")
  @MethodSource("threeRecipients")
  void damageIsNeverAnErrorOfTheGateway(String coding, byte[] body) {
    for (int bit = 0; bit < body.length * 8; bit++) {
      byte[] damaged = body.clone();
      damaged[bit / 8] ^= (byte) (1 << bit % 8);
      Throwable failure = catchThrowable(in(coding).body(damaged)::demand);
      assertThat(failure == null || failure instanceof RefusedException).as("%s", failure).isTrue();
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("fiftyThousandBytes")
  void mayInflateToTheLimitAndNoFurther(String coding, byte[] body) {
    assertThat(in(coding).body(body).maxBodySize(50_000).messages()).isOne();
    assertThat(in(coding).body(body).maxBodySize(49_999).refusal())
        .startsWith("TOO_LARGE")
        .contains("max-body-size");
  }

  /** With no trailer, the input can end while the inflater still holds output. */
  @Test
  void rawDeflateIsReadToItsLastByte() {
    for (int count = 1; count <= 2000; count++) {
      String json = "{\"to\":[" + "13800138000,".repeat(count) + "1]}" + " ".repeat(count % 300);
      assertThat(in("deflate").body(deflate(json, true)).messages()).isEqualTo(count + 1);
    }
    for (int size = 8192; size < 8192 + 300; size++) {
      byte[] body = deflate("{\"to\":1}" + " ".repeat(size), true);
      assertThat(in("deflate").body(body).messages()).isOne();
    }
  }

  @Test
  void aBrotliBombTakesNoMemoryForTheWindowThatItDeclares() {
    assertThat(in("br").body(BROTLI_BOMB).refusal()).startsWith("TOO_LARGE");

    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    Throwable failure =
        catchThrowable(
            () -> ContentEncoding.of("br").decode(List.of(BROTLI_BOMB), 2 << 20, bytes -> {}));
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(8 << 20);
    assertThat(failure).hasMessageContaining("max-body-size");
  }

  @ParameterizedTest
  @ValueSource(strings = {" GZip\t", "identity, gzip", "gzip,Identity", ", gzip,", "UTF-8, gzip"})
  void theHeaderMayBeSpeltLoosely(String header) {
    assertThat(in(header).body(gzip(THREE)).messages()).isEqualTo(3);
  }

  @Test
  void theHeaderMayHaveSeveralLines() {
    assertThat(in("identity").header("Content-Encoding", "gzip").body(gzip(THREE)).messages())
        .isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "identity", "IDENTITY, identity", "UTF-8", "utf8"})
  void someHeadersNameNoCompression(String header) {
    assertThat(in(header).body(THREE).messages()).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(strings = {"zstd", "secret", "gzip, secret", "gzip, br", "gzip, gzip"})
  void unknownAndStackedCodingsAreRefused(String header) {
    assertThat(in(header).body(gzip(THREE)).refusal())
        .startsWith("INVALID")
        .contains("Content-Encoding cannot be read")
        .doesNotContain("secret");
  }

  private static Requests in(String coding) {
    return recipients("json:to").header("Content-Encoding", coding);
  }

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits);
  }
}
