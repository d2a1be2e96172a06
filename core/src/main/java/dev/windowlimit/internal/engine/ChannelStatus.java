package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.internal.queue.Forecast;
import dev.windowlimit.internal.queue.Totals;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A channel as Redis has just reported it.
 *
 * @param used what is in each shared limit's window, in flight included, by the limit's name
 * @param queuedHere the requests waiting on this gateway
 * @param backlog what waits for the shared limits on all gateways
 * @param open the slots of max-concurrent that all gateways hold
 * @param pausedFor the rest of its pause, or zero
 * @param closedFor the rest of the closure that follows lost history, or zero
 */
public record ChannelStatus(
    Channel channel,
    Map<String, Long> used,
    int queuedHere,
    Amount backlog,
    long open,
    Duration pausedFor,
    Duration closedFor) {

  static ChannelStatus of(Forecast forecast, Totals inLine, int queuedHere) {
    long now = forecast.asOfMicros();
    Map<String, Long> used = new LinkedHashMap<>();
    forecast.shared().forEach(window -> used.put(window.rule().limit().name(), window.usedAt(now)));
    return new ChannelStatus(
        forecast.rules().channel(),
        used,
        queuedHere,
        forecast.backlog(inLine),
        forecast.slots().taken(),
        Timing.duration(forecast.pausedUntilMicros() - now),
        Timing.duration(forecast.closedUntilMicros() - now));
  }
}
