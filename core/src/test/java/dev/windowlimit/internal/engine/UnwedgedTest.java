package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.limit;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static dev.windowlimit.internal.engine.World.sent;
import static dev.windowlimit.internal.engine.World.waiting;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.Sender;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import reactor.core.publisher.Mono;

/** Nothing leaves a channel, or a waiter, stuck. */
@ExtendWith(OutputCaptureExtension.class)
class UnwedgedTest {

  private static final Demand SHOP = Demand.of(1).per(SYSTEM, "shop");

  @Test
  void aListenerThatThrowsIsLoggedOnceAndAllAreServed(CapturedOutput log) {
    World world = new World(limit("2/1s"));
    Gateway gateway =
        world.gateway(
            new LimiterListener() {
              @Override
              public void configured(Gauges channel) {
                throw new IllegalStateException("broken meter");
              }

              @Override
              public void decided(
                  Channel channel,
                  Sender sender,
                  String caller,
                  Outcome outcome,
                  long messages,
                  long waited) {
                throw new AssertionError("broken meter");
              }

              @Override
              public void redisCalled(long tookMicros, boolean answered) {
                throw new IllegalStateException("broken meter");
              }

              @Override
              public Mono<Decision> waiting(Channel channel, Sender sender, Mono<Decision> wait) {
                throw new IllegalStateException("broken meter");
              }
            });

    List<Request> requests = gateway.sendMany(6, waiting(5000));
    world.runFor(3000);

    assertThat(requests).allMatch(Request::wasSent);
    assertThat(world.worstWindow(1010)).isEqualTo(2);
    assertThat(log.getAll()).containsOnlyOnce("A listener of the limiter failed");
  }

  @Test
  void aSenderNeedsAName() {
    assertThatNullPointerException()
        .isThrownBy(() -> Sender.named(null))
        .withMessageContaining("name");
  }

  @Test
  void aFailureOnTheLimitersThreadAnswersTheWaitersAndTheChannelGoesOn(CapturedOutput log) {
    World world = new World(limit("4/1s"));
    Gateway gateway = world.gateway();
    gateway.oneWay = 1;
    List<Request> before = gateway.sendMany(10, waiting(5000));
    world.runFor(100);

    gateway.tamper = reply -> new byte[3];
    var status = gateway.limiter().status();
    Request during = gateway.send(waiting(5000), Demand.of(1));
    int calls = gateway.calls;
    world.runFor(2000);

    assertThat(before.subList(4, 10)).allMatch(r -> r.refusal.reason() == Reason.UNAVAILABLE);
    assertThat(during.refusal.reason()).isEqualTo(Reason.UNAVAILABLE);
    assertThat(status).isCompletedExceptionally();
    assertThat(gateway.calls - calls).as("calls while it fails").isLessThan(30);
    assertThat(log.getAll()).containsOnlyOnce("The limiter failed on channel 'sms'");

    gateway.tamper = UnaryOperator.identity();
    List<Request> after = gateway.sendMany(8, waiting(5000));
    world.runFor(1200);
    assertThat(after).allMatch(Request::wasSent);
    assertThat(world.worstWindow(1010)).isEqualTo(4);
  }

  @Test
  void aFailureOnTheFirstReplyAfterAnOutageDoesNotProlongIt() {
    World world = new World(limit("4/1s"));
    Gateway gateway = world.gateway();
    gateway.link = Link.DOWN;
    gateway.send(1);
    world.runFor(500);
    gateway.tamper = reply -> new byte[3];
    gateway.link = Link.UP;
    world.runFor(500);

    gateway.tamper = UnaryOperator.identity();
    world.runFor(500);

    assertThat(gateway.send(4).wasSent()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"true, true", "true, false", "false, true", "false, false"})
  void aWaiterForItsPerWindowIsWokenWhenThatHasRoomAgain(boolean byReset, boolean sameGateway) {
    World world = new World(named("system", "1/1h").per(SYSTEM).build());
    Gateway holder = world.gateway();
    holder.sendDelay = byReset ? 0 : Double.NaN;
    Request first = holder.send(AT_ONCE, SHOP);
    Request parked = (sameGateway ? holder : world.gateway()).send(waiting(7_200_000), SHOP);
    world.runFor(5000);
    assertThat(parked.isWaiting()).isTrue();

    if (byReset) {
      var _ = holder.limiter().reset();
    } else {
      first.permit.abandon();
    }
    world.runFor(110);

    assertThat(parked.permit).isNotNull();
  }

  @Test
  void aCallThatIsSentAgainAfterTheLeaseGivesNothingBackTwice() {
    World world = new World(named("system", "3/1h").per(SYSTEM).build());
    Gateway gateway = world.gateway();
    Gateway other = world.gateway();
    gateway.oneWay = 1;
    gateway.sendDelay = Double.NaN;
    gateway.send(AT_ONCE, Demand.of(1).per(SYSTEM, "another"));
    List<Request> pair = gateway.sendMany(2, AT_ONCE, SHOP);
    world.runFor(10);
    world.requests.get(0).goOut();
    pair.get(0).goOut();
    world.runFor(100);

    gateway.link = Link.LOSES_REPLIES;
    pair.get(1).permit.abandon();
    world.runFor(10);
    gateway.link = Link.DOWN;
    world.runFor(15_000);
    var _ = other.limiter().status();
    gateway.link = Link.UP;
    world.runFor(1000);

    assertThat(sent(other.sendMany(3, AT_ONCE, SHOP))).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"header:X-System", "HEADER: x-system ", "header:x-system"})
  void aSendersSelectorMayBeSpeltAsInTheConfiguration(String spelling) {
    Gateway gateway = new World(named("system", "2/1h").per(SYSTEM).build()).gateway();
    gateway.send(AT_ONCE, SHOP);

    assertThat(sent(gateway.sendMany(3, AT_ONCE, Demand.of(1).per(spelling, " shop"))))
        .isEqualTo(1);
  }
}
