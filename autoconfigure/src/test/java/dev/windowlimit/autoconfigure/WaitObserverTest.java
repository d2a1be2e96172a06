package dev.windowlimit.autoconfigure;

import static dev.windowlimit.autoconfigure.Operated.await;
import static dev.windowlimit.autoconfigure.Operated.to;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.metrics.WaitObserver;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Sender;
import dev.windowlimit.testing.Provider;
import io.micrometer.common.KeyValue;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class WaitObserverTest {

  @AutoClose private final Provider provider = Provider.start();

  static class Recorder implements ObservationHandler<Observation.Context> {
    final List<Observation.Context> started = new CopyOnWriteArrayList<>();
    final List<Observation.Context> stopped = new CopyOnWriteArrayList<>();

    @Override
    public boolean supportsContext(Observation.Context context) {
      return WaitObserver.NAME.equals(context.getName());
    }

    @Override
    public void onStart(Observation.Context context) {
      started.add(context);
    }

    @Override
    public void onStop(Observation.Context context) {
      stopped.add(context);
    }
  }

  @Test
  void theWaitIsAChildOfTheRequestAndAddsNoMeters() throws Exception {
    try (TestGateway gateway = Operated.gateway(provider).classes(Recorder.class).start()) {
      Recorder recorder = gateway.bean(Recorder.class);
      gateway.post("/trial", to(1));
      Operated.sendAfterQueueing(
          gateway,
          to(1),
          () -> {
            assertThat(recorder.started).hasSize(1);
            assertThat(recorder.stopped).isEmpty();
          });
      Operated.abandon(gateway);
      await("every wait to end", () -> recorder.stopped.size() == recorder.started.size());

      Observation.Context wait = recorder.stopped.get(0);
      assertThat(wait.getParentObservation().getContextView().getName())
          .isEqualTo("http.server.requests");
      assertThat(wait.getAllKeyValues())
          .containsExactlyInAnyOrder(
              KeyValue.of("channel", "sms"),
              KeyValue.of("route", "codes"),
              KeyValue.of("priority", "high"),
              KeyValue.of("outcome", "admitted"));
      assertThat(recorder.stopped.get(1).getAllKeyValues())
          .contains(KeyValue.of("outcome", "abandoned"));
      assertThat(gateway.bean(MeterRegistry.class).getMeters())
          .extracting(meter -> meter.getId().getName())
          .filteredOn(name -> name.startsWith("window"))
          .containsOnly(
              "window.limit.messages",
              "window.limit.wait",
              "window.limit.queued",
              "window.limit.usage",
              "window.limit.losses",
              "window.limit.redis");

      // Only Redis knows of a recipient's cap, so this refusal comes after a wait.
      gateway.refresh(Operated.yaml(provider.url()).replace("50/1h", "1/1h"));
      assertThat(gateway.post("/codes", to(1)).statusCode()).isEqualTo(429);
      assertThat(recorder.stopped.get(recorder.stopped.size() - 1).getAllKeyValues())
          .contains(KeyValue.of("outcome", "refused"));
    }
  }

  @Test
  void whereNothingTracesTheWaitIsLeftAlone() {
    Mono<Decision> wait = Mono.never();
    Channel channel = Channel.ofRoute("app", Rate.parse("1/1s"));
    Contexts.gateway("")
        .run(context ->
            assertThat(
                    context.getBean(WaitObserver.class).waiting(channel, Sender.named("app"), wait))
                .isSameAs(wait));
  }
}
