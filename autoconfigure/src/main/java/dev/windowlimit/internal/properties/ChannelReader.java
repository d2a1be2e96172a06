package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.Durations;
import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.config.Values;
import dev.windowlimit.internal.model.BackOffRule;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.internal.model.Store;
import dev.windowlimit.internal.properties.WindowLimitProperties.BackOffProperties;
import dev.windowlimit.internal.properties.WindowLimitProperties.ChannelProperties;
import dev.windowlimit.policy.Rate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.util.Assert;

/** Checks what is under {@code window-limit.channels} into channels. */
final class ChannelReader {

  private ChannelReader() {}

  /** Reads all channels, for a gateway that runs with these settings. */
  static Map<String, Channel> read(WindowLimitProperties written, GlobalSettings running) {
    Map<String, Channel> channels = new LinkedHashMap<>();
    written.channels().forEach((name, channel) -> channels.put(name, channel(name, channel)));
    for (Channel channel : channels.values()) {
      for (Limit limit : channel.limits()) {
        if (limit.capsRecipients() && running.keySecret() == null) {
          throw GlobalSettings.SECTION.mistake(
              "key-secret",
              "was not set at start-up, and limit '%s' of channel '%s' has per: recipient"
                  .formatted(limit.name(), channel.name()),
              "Start all gateways with the same long random text as key-secret: it keeps"
                  + " recipients out of Redis keys.");
        }
      }
    }
    return Collections.unmodifiableMap(channels);
  }

  private static Channel channel(String name, ChannelProperties written) {
    Section section = GlobalSettings.SECTION.under("channels").under(name);
    int maxConcurrent =
        section
            .optional("max-concurrent", written.maxConcurrent(), text -> number(text, 1, 1_000_000))
            .orElse(0);
    if (maxConcurrent > 0 && written.limits().containsKey(Channel.MAX_CONCURRENT)) {
      throw section.mistake(
          "limits.max-concurrent", "has the name of the channel's max-concurrent", "Rename it.");
    }
    if (written.limits().isEmpty() && maxConcurrent == 0) {
      throw section.missing("limits", "Give at least one, as in limits.second.rate: 200/1s.");
    }
    List<Limit> limits = new ArrayList<>();
    for (var limit : written.limits().entrySet()) {
      String key = limit.getKey();
      limits.add(new LimitReader(section.under("limits").under(key), limit.getValue()).read(key));
    }
    long caps = limits.stream().filter(Limit::capsRecipients).count();
    if (caps > Store.MOST_LIMITS) {
      throw section.mistake(
          "limits",
          "has " + caps + " with per: recipient",
          "A channel can have " + Store.MOST_LIMITS + " of those. Remove some.");
    }
    List<BackOffRule> rules = new ArrayList<>();
    for (BackOffProperties rule : written.backOff()) {
      rules.add(rule(section.under("back-off[" + rules.size() + "]"), rule));
    }
    Duration margin =
        section.optional("margin", written.margin(), ChannelReader::margin).orElse(null);
    int maxQueued =
        section
            .optional("max-queued", written.maxQueued(), text -> number(text, 1, 10_000_000))
            .orElse(Channel.DEFAULT_MAX_QUEUED);
    return Channel.named(name, limits, margin, rules, maxQueued)
        .withMaxConcurrent(maxConcurrent)
        .withSharing(SharingReader.read(section, written));
  }

  private static BackOffRule rule(Section section, BackOffProperties written) {
    Set<Integer> statuses = new HashSet<>();
    for (String status : written.status()) {
      statuses.add(section.read("status", status, text -> number(text, 200, 599)));
    }
    String field =
        section.optional("field", written.field(), ChannelReader::replyField).orElse(null);
    if (field == null) {
      if (!written.values().isEmpty()) {
        throw section.missing("field", "Say where the values are, such as json:errcode.");
      }
      if (statuses.isEmpty()) {
        throw section.missing("status", "Give a status, a field with values, or both.");
      }
      if (statuses.contains(200)) {
        throw section.wrong(
            "status", 200, "Every success would pause the channel: add a field with values.");
      }
    } else if (written.values().isEmpty()) {
      throw section.missing("values", "List the values of " + field + " that pause the channel.");
    }
    Duration maxPause = section.read("max-pause", written.maxPause(), ChannelReader::pause);
    Duration pause =
        section
            .optional("pause", written.pause(), ChannelReader::pause)
            .orElseThrow(() -> section.missing("pause", "Say how long to pause, such as 60s."));
    if (pause.compareTo(maxPause) > 0) {
      throw section.wrong(
          "pause",
          Durations.format(pause),
          "Shorten it, or raise the rule's max-pause, which is %s."
              .formatted(Durations.format(maxPause)));
    }
    Set<String> values =
        written.values().stream()
            .map(value -> section.read("values", value, ChannelReader::replyValue))
            .collect(Collectors.toSet());
    return new BackOffRule(statuses, field, values, pause, maxPause);
  }

  private static String replyValue(String text) {
    Assert.isTrue(!text.contains("${"), "Set the property that the placeholder names.");
    return text.strip();
  }

  private static int number(String text, int min, int max) {
    return (int) Values.wholeNumber(text, min, max);
  }

  private static Duration margin(String text) {
    return Durations.parse(text, Duration.ZERO, Duration.ofMinutes(1));
  }

  private static Duration pause(String text) {
    return Durations.parse(text, Duration.ZERO, Rate.LONGEST_WINDOW);
  }

  private static String replyField(String text) {
    if (!text.matches("(?i)\\s*(?:json|header)\\s*:.*")) {
      throw new IllegalArgumentException("A reply is read with json:PATH or header:NAME.");
    }
    return SelectorSyntax.parse(text).toString();
  }
}
