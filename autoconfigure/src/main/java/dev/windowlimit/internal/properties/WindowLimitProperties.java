package dev.windowlimit.internal.properties;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings as they were written, which editors read for completion. Values stay text, because
 * Spring's conversions guess: they take a bare number for milliseconds. It is not a bean, because a
 * refresh would change a bean before anyone had checked the change.
 *
 * @param enabled Whether to limit at all. When false, routes that name the filter forward
 *     everything. Needs a restart.
 * @param keyPrefix Start of every Redis key. Gateways that share a Redis and a prefix share their
 *     channels. Needs a restart.
 * @param keySecret HMAC key that keeps 'per' values out of Redis keys. The same on all gateways,
 *     and required with 'per: recipient'. Needs a restart.
 * @param redisTimeout Time after which an unanswered Redis call is a failure. Needs a restart.
 * @param bodyTimeout Time in which a request's body must arrive, or it gets 408. Needs a restart.
 * @param maxBodySize Largest request body, before and after inflating. Needs a restart.
 * @param maxQueuedBytes Most heap that request bodies and waiting requests hold. By default a
 *     quarter of the heap, up to 128MB. Needs a restart.
 * @param maxRecipients Most recipients in one request under a recipient cap. Needs a restart.
 * @param channels What each provider allows, by a name of lower-case letters, digits and dashes.
 */
@ConfigurationProperties(WindowLimitProperties.PREFIX)
public record WindowLimitProperties(
    @DefaultValue("true") String enabled,
    @DefaultValue("window-limit") String keyPrefix,
    @Nullable String keySecret,
    @DefaultValue("250ms") String redisTimeout,
    @DefaultValue("10s") String bodyTimeout,
    @DefaultValue("2MB") String maxBodySize,
    @Nullable String maxQueuedBytes,
    @DefaultValue("10000") String maxRecipients,
    @DefaultValue Map<String, ChannelProperties> channels) {

  static final String PREFIX = "window-limit";

  /** Leaves out the secret and the overrides' values. */
  @Override
  public String toString() {
    return "WindowLimitProperties[channels=" + channels.keySet() + "]";
  }

  /**
   * What a provider allows.
   *
   * @param limits Limits that a request must all fit, by name.
   * @param margin How much the network delay from the gateways to the provider may vary. If unset,
   *     the limiter allows for it from the provider's reply times.
   * @param backOff Replies that make every gateway pause the channel. The first match wins.
   * @param maxQueued Most requests that wait on one gateway. 10000 if unset.
   * @param maxConcurrent Most requests that are open at the provider, over all gateways.
   * @param shareBy A selector. When requests queue, its values share the room by weight.
   * @param weights Other weights than 1, for some values of 'share-by'.
   */
  public record ChannelProperties(
      @DefaultValue Map<String, LimitProperties> limits,
      @Nullable String margin,
      @DefaultValue List<BackOffProperties> backOff,
      @Nullable String maxQueued,
      @Nullable String maxConcurrent,
      @Nullable String shareBy,
      @DefaultValue List<WeightProperties> weights) {}

  /**
   * One caller's weight.
   *
   * @param match The caller's value for 'share-by', in quotes.
   * @param weight Its share beside a caller of weight 1, from 0.001 to 1000.
   */
  public record WeightProperties(@Nullable Object match, @Nullable String weight) {}

  /**
   * One rule of a provider.
   *
   * @param rate At most n in any window, written n/window, such as 200/1s. Required.
   * @param counts What the rate counts: messages or requests.
   * @param per Selectors, or 'recipient'. Each combination of their values has its own window.
   * @param overrides Other rates for some values of 'per'.
   * @param phoneRegion Region, such as CN, of recipients that are phone numbers. All spellings of a
   *     number then share a window.
   * @param zone Time zone whose calendar day or month is the window.
   * @param reserve Part of n that only high priority may use.
   * @param pace Whether to space messages evenly across the window.
   */
  public record LimitProperties(
      @Nullable String rate,
      @DefaultValue("messages") String counts,
      @DefaultValue List<String> per,
      @DefaultValue List<OverrideProperties> overrides,
      @Nullable String phoneRegion,
      @Nullable String zone,
      @DefaultValue("0") String reserve,
      @DefaultValue("false") String pace) {}

  /**
   * Another rate for one combination of values.
   *
   * @param match A value in quotes for each entry of 'per'.
   * @param rate A rate, or 'unlimited'.
   */
  public record OverrideProperties(@DefaultValue List<Object> match, @Nullable String rate) {}

  /**
   * A reply that pauses the channel.
   *
   * @param status Statuses that match.
   * @param field A json: or header: selector on the reply.
   * @param values Values of the field that match.
   * @param pause Shortest pause. Required.
   * @param maxPause Longest pause that the reply's Retry-After can ask for.
   */
  public record BackOffProperties(
      @DefaultValue List<String> status,
      @Nullable String field,
      @DefaultValue List<String> values,
      @Nullable String pause,
      @DefaultValue("5m") String maxPause) {}
}
