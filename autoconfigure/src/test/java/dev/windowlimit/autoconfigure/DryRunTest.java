package dev.windowlimit.autoconfigure;

import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static dev.windowlimit.autoconfigure.Operated.await;
import static dev.windowlimit.autoconfigure.Operated.messages;
import static dev.windowlimit.autoconfigure.Operated.to;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.tomakehurst.wiremock.WireMockServer;
import dev.windowlimit.internal.engine.ChannelLimiter;
import dev.windowlimit.testing.Loopback;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DryRunTest {

  private final WireMockServer provider =
      new WireMockServer(options().bindAddress(Loopback.HOST).dynamicPort());
  private TestGateway gateway;

  @BeforeEach
  void start() {
    provider.start();
    provider.stubFor(post("/trial").willReturn(ok()));
    provider.stubFor(post("/codes").willReturn(ok()));
    gateway =
        TestGateway.with(Operated.yaml("http://" + Loopback.HOST + ":" + provider.port()))
            .property("window-limit.max-body-size", "1KB")
            .property("window-limit.redis-timeout", "5s")
            .start();
  }

  @AfterEach
  void stop() {
    gateway.close();
    provider.stop();
  }

  @Test
  void forwardsEverythingRecordsWhatWouldHaveHappenedAndSpendsNothing() {
    forwarded(to(8).getBytes(UTF_8));
    recorded("passed", 8);
    forwarded(to(3).getBytes(UTF_8));
    recorded("refused", 3);
    forwarded(to(11).getBytes(UTF_8));
    recorded("invalid", 11);
    forwarded(new byte[] {'{', (byte) 0xff, 0, '\r', '\n'});
    recorded("invalid", 12);
    forwarded(to(20_000).getBytes(UTF_8));
    recorded("invalid", 13);

    ChannelLimiter twin = Operated.sms(gateway).dryRun();
    twin.pause(Duration.ofMinutes(2)).join();
    forwarded(to(2).getBytes(UTF_8));
    await("a would-be wait", () -> twin.queued() == 1);
    twin.resume().join();
    recorded("delayed", 2);

    assertThat(Operated.sms(gateway).status().join().used()).containsEntry("hourly", 0L);
    assertThat(gateway.post("/codes", to(10)).statusCode()).isEqualTo(200);
    assertThat(messages(gateway, "codes", false, "passed")).isEqualTo(10);
  }

  private void forwarded(byte[] body) {
    provider.resetRequests();
    HttpResponse<String> answer =
        gateway.send(gateway.request("/trial").POST(BodyPublishers.ofByteArray(body)));
    assertThat(answer.statusCode()).isEqualTo(200);
    assertThat(answer.headers().firstValue("RateLimit")).isEmpty();
    await("the provider's record", () -> provider.getAllServeEvents().size() == 1);
    assertThat(provider.getAllServeEvents().get(0).getRequest().getBody()).isEqualTo(body);
  }

  private void recorded(String outcome, int total) {
    await(total + " " + outcome, () -> messages(gateway, "trial", true, outcome) == total);
  }
}
