package dev.windowlimit.demo;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Waiting;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class StandInsTest {
  private static final Lane APP = new Lane(Provider.APP, false);

  @AutoClose private final StandIns standIns = new StandIns();

  @Test
  void reportsNoViolationWhenItsOwnPauseBunchesTwoSecondsTogether() throws IOException {
    var paused = new CompletableFuture<Void>();
    var resume = new CompletableFuture<Void>();
    standIns
        .loop()
        .execute(() -> {
          paused.complete(null);
          resume.join();
        });
    paused.join();

    List<Socket> calls = new ArrayList<>();
    try {
      for (int i = 0; i < 100; i++) {
        calls.add(send(2));
      }
      Waiting.sleep(Duration.ofSeconds(1));
      calls.add(send(200));
    } finally {
      resume.complete(null);
    }

    for (Socket call : calls) {
      assertThat(answerTo(call)).startsWith("HTTP/1.1 200");
    }
    assertThat(standIns.report(APP).violations()).isZero();
    assertThat(standIns.report(APP).delivered()).isEqualTo(400);
  }

  @Test
  void dropsAndCountsWhatPassesItsLimit() throws IOException {
    List<Socket> calls = new ArrayList<>();
    for (int i = 0; i < 50; i++) {
      calls.add(send(200));
    }

    int dropped = 0;
    for (Socket call : calls) {
      dropped += answerTo(call).startsWith("HTTP/1.1 429") ? 200 : 0;
    }
    assertThat(standIns.report(APP).violations()).isEqualTo(dropped).isPositive();
  }

  private Socket send(int messages) throws IOException {
    URI uri = URI.create(standIns.uri());
    var socket = new Socket(uri.getHost(), uri.getPort());
    socket.setSoTimeout(60_000);
    String request =
        "GET /app/send?to="
            + "a,".repeat(messages)
            + " HTTP/1.1\r\nHost: app\r\nConnection: close\r\n\r\n";
    socket.getOutputStream().write(request.getBytes(US_ASCII));
    return socket;
  }

  private static String answerTo(Socket call) throws IOException {
    try (call) {
      return new String(call.getInputStream().readAllBytes(), US_ASCII);
    }
  }
}
