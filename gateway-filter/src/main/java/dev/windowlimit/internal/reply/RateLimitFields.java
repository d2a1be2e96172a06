package dev.windowlimit.internal.reply;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Quota;
import dev.windowlimit.policy.Rate;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.UriUtils;

/** A channel's {@code RateLimit} and {@code RateLimit-Policy} fields. */
public final class RateLimitFields {

  private final Map<String, Rate> usualRates = new LinkedHashMap<>();
  private final Map<String, String> quotedNames = new HashMap<>();
  private final String usualPolicy;

  public RateLimitFields(Channel channel) {
    channel.limits().forEach(limit -> usualRates.put(limit.name(), limit.rate()));
    usualRates.keySet().forEach(name -> quotedNames.put(name, quote(name)));
    usualPolicy = policy(usualRates);
  }

  /** Adds the fields beside any of the provider's own. */
  public void addTo(HttpHeaders headers, @Nullable Quota quota) {
    String policy =
        quota == null || quota.rates().equals(usualRates) ? usualPolicy : policy(quota.rates());
    if (!policy.isEmpty()) {
      headers.add("RateLimit-Policy", policy);
    }
    if (quota != null) {
      String left = ";a=" + quota.available() + ";w=" + quota.seconds() + ";c=" + quota.cost();
      headers.add("RateLimit", quoted(quota.limit()) + left);
    }
  }

  private String policy(Map<String, Rate> rates) {
    StringJoiner policy = new StringJoiner(", ");
    for (Map.Entry<String, Rate> each : rates.entrySet()) {
      long seconds = Timing.seconds(Timing.micros(each.getValue().window()));
      policy.add(quoted(each.getKey()) + ";q=" + each.getValue().limit() + ";w=" + seconds);
    }
    return policy.toString();
  }

  private String quoted(String name) {
    String known = quotedNames.get(name);
    return known != null ? known : quote(name);
  }

  // A route's id names its limit and is free text, but a structured field's string is plain ASCII.
  private static String quote(String name) {
    return '"' + UriUtils.encodePath(name, UTF_8) + '"';
  }
}
