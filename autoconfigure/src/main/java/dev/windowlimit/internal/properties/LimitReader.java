package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.config.Values;
import dev.windowlimit.internal.cost.PhoneNumbers;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.internal.properties.WindowLimitProperties.LimitProperties;
import dev.windowlimit.internal.properties.WindowLimitProperties.OverrideProperties;
import dev.windowlimit.policy.Rate;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks one limit. No message quotes an override's values, which may be recipients. */
final class LimitReader {

  private final Section section;
  private final LimitProperties written;
  private final List<String> per;
  private final @Nullable String phoneRegion;
  private final @Nullable ZoneId zone;
  private final long reserve;

  LimitReader(Section section, LimitProperties written) {
    this.section = section;
    this.written = written;
    per =
        written.per().stream().map(entry -> section.read("per", entry, LimitReader::per)).toList();
    phoneRegion =
        section.optional("phone-region", written.phoneRegion(), LimitReader::region).orElse(null);
    zone = section.optional("zone", written.zone(), LimitReader::zone).orElse(null);
    reserve =
        section.read(
            "reserve", written.reserve(), text -> Values.wholeNumber(text, 0, Rate.MAX_LIMIT));
  }

  Limit read(String name) {
    if (Set.copyOf(per).size() < per.size()) {
      throw section.wrong("per", per, "Give each entry once.");
    }
    boolean capsRecipients = per.contains(Limit.RECIPIENT);
    if (phoneRegion != null && !capsRecipients) {
      String remedy = "It applies to recipients: add per: recipient, or remove it.";
      throw section.wrong("phone-region", phoneRegion, remedy);
    }
    boolean pace = section.read("pace", written.pace(), Values::flag);
    if (pace && capsRecipients) {
      throw section.wrong(
          "pace",
          true,
          "A limit with per: recipient never queues. Remove pace; a rate such as 1/1m keeps one"
              + " recipient's messages apart.");
    }
    if (pace && zone != null) {
      String remedy =
          "A calendar window cannot be paced: remove pace or zone, or pace another limit.";
      throw section.wrong("pace", true, remedy);
    }
    Rate rate = rate("rate", written.rate());
    Limit.Counts counts =
        section.read("counts", written.counts(), text -> Values.choice(text, Limit.Counts.class));
    return new Limit(name, rate, counts, per, overrides(), phoneRegion, zone, reserve, pace);
  }

  /** The limit's own rate or an override's: its zone and reserve apply to both. */
  private Rate rate(String key, @Nullable String text) {
    if (text == null) {
      throw section.missing(key, "Give one as n/window, such as 200/1s.");
    }
    Rate rate = section.read(key, text, Rate::parse);
    if (rate.monthly() && zone == null) {
      throw section.wrong(
          key, text, "A month is the calendar's: add a zone, such as Asia/Shanghai, or write 30d.");
    }
    if (zone != null && !rate.monthly() && !rate.window().equals(Duration.ofDays(1))) {
      throw section.wrong(
          key,
          text,
          "With zone %s, the window must be 1d or 1month. Change it, or remove zone."
              .formatted(zone));
    }
    if (reserve > rate.limit()) {
      throw section.wrong(
          "reserve",
          reserve,
          "It is a part of n, and %s is %s: make it at most %s."
              .formatted(key, rate, rate.limit()));
    }
    return rate;
  }

  private Map<List<String>, Optional<Rate>> overrides() {
    if (!written.overrides().isEmpty() && per.isEmpty()) {
      throw section.missing("per", "Overrides match the values of per: add it, or remove them.");
    }
    Map<List<String>, Optional<Rate>> overrides = new HashMap<>();
    Map<List<String>, String> keys = new HashMap<>();
    for (OverrideProperties override : written.overrides()) {
      String key = "overrides[" + overrides.size() + "]";
      List<String> match = match(key + ".match", override.match());
      String earlier = keys.put(match, key);
      if (earlier != null) {
        throw section.mistake(key + ".match", "is the same as that of " + earlier, "Remove one.");
      }
      String rate = override.rate();
      boolean unlimited = rate != null && rate.strip().equalsIgnoreCase("unlimited");
      overrides.put(match, unlimited ? Optional.empty() : Optional.of(rate(key + ".rate", rate)));
    }
    return overrides;
  }

  private List<String> match(String key, List<Object> given) {
    if (given.size() != per.size()) {
      throw section.mistake(
          key, "has " + given.size() + " values", "Give one for each entry of per: " + per + ".");
    }
    List<String> values = new ArrayList<>();
    for (Object value : given) {
      String text = matchedText(section, key, value);
      boolean isRecipient = per.get(values.size()).equals(Limit.RECIPIENT);
      values.add(isRecipient && phoneRegion != null ? phoneNumber(key, text, phoneRegion) : text);
    }
    return List.copyOf(values);
  }

  static String matchedText(Section section, String key, Object value) {
    // What was written is lost by now, and a changed value would never match.
    if (!(value instanceof CharSequence)) {
      throw section.mistake(
          key,
          "has a value that YAML did not read as text",
          "Put it in quotes: without them, YAML drops a plus sign, reads 010 as 8 and no as false.");
    }
    String text = value.toString().strip();
    if (text.isEmpty() || text.contains("${")) {
      String problem = "has an empty value, or a ${...} placeholder with none";
      throw section.mistake(key, problem, "Give the value to match.");
    }
    return text;
  }

  private String phoneNumber(String key, String text, String region) {
    String remedy = "Write it as it is dialled in " + region + ", or with + and its country code.";
    return new PhoneNumbers(region)
        .canonical(text)
        .orElseThrow(
            () -> section.mistake(key, "has a recipient that is not a phone number", remedy));
  }

  private static String per(String text) {
    if (text.strip().equalsIgnoreCase(Limit.RECIPIENT)) {
      return Limit.RECIPIENT;
    }
    if (!text.contains(":") && Section.nearest(text, List.of(Limit.RECIPIENT)).isPresent()) {
      throw new IllegalArgumentException("Did you mean 'recipient'?");
    }
    return SelectorSyntax.parse(text).toString();
  }

  private static String region(String text) {
    String region = text.strip().toUpperCase(Locale.ROOT);
    if (region.equals("FALSE")) {
      throw new IllegalArgumentException("YAML reads NO as false: write \"NO\" in quotes.");
    }
    if (!PhoneNumbers.isRegion(region)) {
      throw new IllegalArgumentException("Write a two-letter region code, such as CN, GB or US.");
    }
    return region;
  }

  private static ZoneId zone(String text) {
    String id = text.strip();
    try {
      return ZoneId.of(
          ZoneId.getAvailableZoneIds().stream().filter(id::equalsIgnoreCase).findAny().orElse(id));
    } catch (DateTimeException e) {
      throw new IllegalArgumentException(
          "Write a time zone such as Asia/Shanghai or UTC, or an offset in quotes: \"+08:00\".", e);
    }
  }
}
