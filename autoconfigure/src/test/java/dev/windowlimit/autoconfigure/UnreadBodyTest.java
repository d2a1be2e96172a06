package dev.windowlimit.autoconfigure;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.Waiting;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A request is refused while its caller is still sending it. */
class UnreadBodyTest {
  private static final int BODY_SIZE = 20 << 20;

  private static TestGateway gateway;

  @BeforeAll
  static void start() {
    gateway =
        TestGateway.start(
            """
            spring.cloud.gateway.server.webflux.routes:
              - { id: send, uri: "no://op", predicates: [ Path=/send ], filters: [ WindowLimit=9/1s ] }
            """);
  }

  @AfterAll
  static void stop() {
    gateway.close();
  }

  @Test
  void aCallerThatWritesEverythingBeforeItReadsGetsItsAnswer() throws IOException {
    try (Socket caller = sendHead()) {
      caller.getOutputStream().write(new byte[BODY_SIZE]);

      assertThat(new String(caller.getInputStream().readAllBytes(), US_ASCII))
          .startsWith("HTTP/1.1 413")
          .contains("max-body-size");
    }
  }

  @Test
  void aCallerThatNeverStopsIsCutOff() throws IOException {
    try (Socket caller = sendHead()) {
      assertThatIOException()
          .isThrownBy(() -> {
            for (int i = 0; i < 600; i++) {
              caller.getOutputStream().write(' ');
              Waiting.sleep(Duration.ofMillis(100));
            }
          });
    }
  }

  private static Socket sendHead() throws IOException {
    Socket caller = new Socket(Loopback.HOST, gateway.port());
    caller.setSoTimeout(60_000);
    String head = "POST /send HTTP/1.1\r\nHost: gateway\r\nContent-Length: " + BODY_SIZE;
    caller.getOutputStream().write((head + "\r\n\r\n").getBytes(US_ASCII));
    return caller;
  }
}
