package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.Durations;
import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.config.Values;
import java.lang.reflect.RecordComponent;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.util.Assert;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.unit.DataSize;

/** The settings directly under {@code window-limit}, checked. They last until a restart. */
public record GlobalSettings(
    boolean enabled,
    String keyPrefix,
    @Nullable String keySecret,
    Duration redisTimeout,
    Duration bodyTimeout,
    int maxBodySize,
    long maxQueuedBytes,
    int maxRecipients) {

  static final Section SECTION = new Section(WindowLimitProperties.PREFIX + ".");

  private static final long MOST_QUEUED_BYTES_BY_DEFAULT = 128 << 20;

  /** Read once: it varies under the parallel collector, and a refresh would see a new setting. */
  private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();

  static GlobalSettings read(WindowLimitProperties written) {
    long maxBodySize = SECTION.read("max-body-size", written.maxBodySize(), text -> bytes(text, 1));
    long maxRecipients =
        SECTION.read(
            "max-recipients",
            written.maxRecipients(),
            text -> Values.wholeNumber(text, 1, 1_000_000));
    return new GlobalSettings(
        SECTION.read("enabled", written.enabled(), Values::flag),
        SECTION.read("key-prefix", written.keyPrefix(), GlobalSettings::keyPrefix),
        secret(written.keySecret()),
        SECTION.read("redis-timeout", written.redisTimeout(), text -> timeout(text, 1)),
        SECTION.read("body-timeout", written.bodyTimeout(), text -> timeout(text, 60)),
        (int) maxBodySize,
        maxQueuedBytes(written, maxBodySize, HEAP_BYTES),
        (int) maxRecipients);
  }

  static long maxQueuedBytes(WindowLimitProperties written, long maxBodySize, long heap) {
    String text = written.maxQueuedBytes();
    if (text == null) {
      return Math.max(maxBodySize, Math.min(MOST_QUEUED_BYTES_BY_DEFAULT, heap / 4));
    }
    long bytes = SECTION.read("max-queued-bytes", text, size -> bytes(size, 1024));
    if (bytes < maxBodySize) {
      String remedy = "Make it at least max-body-size, which is " + written.maxBodySize() + ".";
      throw SECTION.wrong("max-queued-bytes", text, remedy);
    }
    return bytes;
  }

  /** The keys whose values are not the same in both. */
  List<String> differences(GlobalSettings other) {
    return Stream.of(GlobalSettings.class.getRecordComponents())
        .filter(setting -> !Objects.equals(valueOf(setting), other.valueOf(setting)))
        .map(setting -> DataObjectPropertyName.toDashedForm(setting.getName()))
        .toList();
  }

  private @Nullable Object valueOf(RecordComponent setting) {
    return ReflectionUtils.invokeMethod(setting.getAccessor(), this);
  }

  /** Leaves out the secret. */
  @Override
  public String toString() {
    return "GlobalSettings[keyPrefix=" + keyPrefix + "]";
  }

  private static String keyPrefix(String text) {
    if (!text.matches("[^{}\\s]+")) {
      throw new IllegalArgumentException(
          "Write a prefix with no spaces or braces: Redis Cluster chooses a key's shard by its"
              + " braces.");
    }
    return text;
  }

  private static @Nullable String secret(@Nullable String text) {
    if (text == null || text.isBlank()) {
      return null;
    }
    // Spring leaves an unresolved placeholder as it is, which would make it a public secret.
    if (text.matches("(?s).*\\$\\{[^}]*}.*")) {
      String remedy = "Set the environment variable or property that it names.";
      throw SECTION.mistake("key-secret", "is a ${...} placeholder that has no value", remedy);
    }
    // A secret mounted from a file ends in a line break on some gateways and not on others.
    return text.strip();
  }

  private static Duration timeout(String text, int mostMinutes) {
    return Durations.parse(text, Duration.ofMillis(1), Duration.ofMinutes(mostMinutes));
  }

  private static long bytes(String text, int mostGigabytes) {
    String remedy = "Write a size from 1B to " + mostGigabytes + "GB, such as 512KB or 2MB.";
    long bytes;
    try {
      bytes = DataSize.parse(text.toUpperCase(Locale.ROOT)).toBytes();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(remedy, e);
    }
    Assert.isTrue(bytes >= 1 && bytes <= DataSize.ofGigabytes(mostGigabytes).toBytes(), remedy);
    return bytes;
  }
}
