package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.policy.WhenRedisFails;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What routes that go on without Redis still keep to. */
class FallbackTest {

  private static final Sender ALLOW = AT_ONCE.withWhenRedisFails(new WhenRedisFails.Allow());

  private final World world = new World(limit("1000/1s"));
  private final Gateway gateway = world.gateway();

  private static Sender local(String rate) {
    return AT_ONCE.withWhenRedisFails(new WhenRedisFails.LocalRate(Rate.parse(rate)));
  }

  private void loseRedis() {
    gateway.link = Link.DOWN;
    var _ = gateway.limiter().status();
    world.runFor(300);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aPauseHoldsWhetherItCameBeforeTheOutageOrInIt(boolean before) {
    if (before) {
      var _ = world.gateway().limiter().pause(Duration.ofSeconds(10));
      gateway.send(1);
    }
    loseRedis();
    if (!before) {
      var _ = gateway.limiter().pause(Duration.ofMillis(9700));
    }

    Request patient = gateway.send(ALLOW.withMaxWait(Duration.ofSeconds(20)), Demand.of(1));
    for (Sender sender : List.of(ALLOW, local("50/1s"))) {
      Request refused = gateway.send(sender, Demand.of(1));
      assertThat(refused.refusal.reason()).isEqualTo(Reason.REDUCED_CAPACITY);
      assertThat(refused.refusal.retryAfter())
          .isBetween(Duration.ofMillis(9600), Duration.ofMillis(9800));
    }
    world.runFor(11_000);

    assertThat(patient.sentAt).isBetween(10_000.0, 10_050.0);
    assertThat(gateway.send(ALLOW, Demand.of(1)).wasSent()).isTrue();
  }

  @Test
  void aPauseThatWasEndedBeforeTheOutageIsOver() {
    var unusedPause = gateway.limiter().pause(Duration.ofMinutes(10));
    var unusedResume = gateway.limiter().resume();
    loseRedis();

    assertThat(gateway.send(ALLOW, Demand.of(1)).wasSent()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"51/1s", "51/2s"})
  void theRoutesOfAChannelShareWhatTheirLocalRatesAllow(String second) {
    loseRedis();

    assertThat(sent(gateway.sendMany(60, local("50/1s")))).isEqualTo(50);
    assertThat(sent(gateway.sendMany(60, local(second)))).isEqualTo(1);
  }

  @Test
  void aLocalRateHoldsForSendsThatAreSlowToGoOut() {
    loseRedis();
    Sender patient = local("5/1s").withMaxWait(Duration.ofSeconds(10));
    gateway.sendDelay = 600;
    gateway.sendMany(5, patient);
    gateway.sendDelay = 0;
    gateway.sendMany(10, patient);

    world.runFor(5000);

    assertThat(world.requests).allMatch(Request::wasSent);
    assertThat(world.worstWindow(1010)).isEqualTo(5);
  }
}
