package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Limit.Counts;
import dev.windowlimit.policy.Rate;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes a limit in one line. */
final class Limits {

  static final String SYSTEM = "header:x-system";

  private final String name;
  private final Rate rate;
  private final Map<List<String>, Optional<Rate>> overrides = new HashMap<>();
  private Counts counts = Counts.MESSAGES;
  private List<String> per = List.of();
  private String phoneRegion;
  private ZoneId zone;
  private long reserve;
  private boolean pace;

  private Limits(String name, String rate) {
    this.name = name;
    this.rate = Rate.parse(rate);
  }

  static Limit limit(String rate) {
    return named("main", rate).build();
  }

  static Limits named(String name, String rate) {
    return new Limits(name, rate);
  }

  Limits ofRequests() {
    counts = Counts.REQUESTS;
    return this;
  }

  Limits per(String... selectors) {
    per = List.of(selectors);
    return this;
  }

  Limits override(String value, String other) {
    overrides.put(
        List.of(value),
        other.equals("unlimited") ? Optional.empty() : Optional.of(Rate.parse(other)));
    return this;
  }

  Limits phones(String region) {
    phoneRegion = region;
    return per(Limit.RECIPIENT);
  }

  Limits zone(String id) {
    zone = ZoneId.of(id);
    return this;
  }

  Limits reserve(long part) {
    reserve = part;
    return this;
  }

  Limits paced() {
    pace = true;
    return this;
  }

  Limit build() {
    return new Limit(name, rate, counts, per, overrides, phoneRegion, zone, reserve, pace);
  }
}
