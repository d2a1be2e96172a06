package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.lifecycle.ConfigurationGuard;
import dev.windowlimit.testing.Provider;
import java.net.http.HttpResponse;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;

/** A refresh that Spring itself gives up. */
@ExtendWith(OutputCaptureExtension.class)
class UnreadableRefreshTest {

  private static final String SECRET = "open-sesame";

  private final Provider provider = Provider.start();
  private final TestGateway gateway = TestGateway.start(yaml(2));

  @AfterEach
  void stop() {
    gateway.close();
    provider.close();
  }

  @Test
  void saysWhereTheYamlIsBrokenWithoutQuotingIt(CapturedOutput output) {
    assertRefused("password: " + SECRET + ": x\n" + yaml(9), "line 1, column 22", output);
    assertRefused("password: *" + SECRET + "\n" + yaml(9), "line 1, column 11", output);
    assertRefused("password: !" + SECRET + " x\n" + yaml(9), "line 1, column 11", output);
    assertRefused("password: \"" + SECRET + "\n" + yaml(9), "line 1, column 11", output);
    assertRefused("a: 1\na: " + SECRET + "\n" + yaml(9), "line 2, column 1", output);
    assertRefused("password: " + SECRET + "\1\n" + yaml(9), "not valid YAML", output);

    assertTakesACorrection();
  }

  @Test
  void namesAnImportThatIsMissing(CapturedOutput output) {
    assertRefused(yaml(9) + "spring.config.import: file:absent.yml", "absent.yml", output);
    assertRefused(
        yaml(9) + "spring.config.import: unknown://me:" + SECRET + "@127.0.0.1",
        "IllegalStateException",
        output);

    assertTakesACorrection();
  }

  @Test
  void namesASettingThatCannotBeBound(CapturedOutput output) {
    assertRefused(yaml(9) + "    order: " + SECRET, "routes[0].order", output);

    assertTakesACorrection();
  }

  private void assertRefused(String yaml, String cause, CapturedOutput output) {
    int logged = output.length();
    gateway.write(yaml);

    HttpResponse<String> answer = gateway.post("/actuator/refresh", "");

    assertThat(answer.statusCode()).isEqualTo(422);
    assertThat(answer.body()).contains(ConfigurationGuard.REFUSED, cause).doesNotContain(SECRET);
    assertThat(output.getAll().substring(logged))
        .contains(ConfigurationGuard.REFUSED, cause)
        .doesNotContain(SECRET);
    // As service discovery does at any time.
    gateway.context().publishEvent(new RefreshRoutesEvent(this));
    assertThat(quota()).contains("q=2;");
  }

  private void assertTakesACorrection() {
    gateway.write(yaml(5));
    assertThat(gateway.post("/actuator/refresh", "").statusCode()).isEqualTo(200);
    assertThat(quota()).contains("q=5;");
  }

  private String quota() {
    return gateway.post("/sms", "{}").headers().firstValue("RateLimit-Policy").orElse("none");
  }

  private String yaml(int limit) {
    return """
    window-limit.channels.sms.limits.hour.rate: %d/1h
    spring.cloud.gateway.server.webflux.routes:
      - id: sms
        uri: %s
        predicates: [ Path=/sms ]
        filters: [ { name: WindowLimit, args: { channel: sms, max-wait: 30s } } ]
    """
        .formatted(limit, provider.url());
  }
}
