package dev.windowlimit.policy;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What one request carries.
 *
 * @param messages all its messages, from 1 to {@link #MAX_MESSAGES}
 * @param recipients who gets them, in equal shares and with repeats; empty when unknown
 * @param perValues its value for each selector in a limit's {@code per}
 */
public record Demand(long messages, List<String> recipients, Map<String, String> perValues) {

  /** The most messages in one request. */
  public static final long MAX_MESSAGES = 1_000_000_000;

  public Demand {
    if (messages < 1 || messages > MAX_MESSAGES) {
      throw new IllegalArgumentException(
          "A request carries 1 to " + MAX_MESSAGES + " messages, not " + messages);
    }
    if (!recipients.isEmpty() && messages % recipients.size() != 0) {
      throw new IllegalArgumentException("Each recipient must get the same number of messages");
    }
    recipients = List.copyOf(recipients);
    perValues = Map.copyOf(perValues);
  }

  /** Messages whose recipients no limit needs to know. */
  public static Demand of(long messages) {
    return new Demand(messages, List.of(), Map.of());
  }

  /** One message for each recipient. */
  public static Demand to(List<String> recipients) {
    return new Demand(recipients.size(), recipients, Map.of());
  }

  /** Adds the value for a selector that a limit has in its {@code per}, such as {@code ip}. */
  public Demand per(String selector, String value) {
    Map<String, String> values = new HashMap<>(perValues);
    values.put(selector, value);
    return new Demand(messages, recipients, values);
  }

  /** Leaves out the recipients and values, which must stay out of logs. */
  @Override
  public String toString() {
    return "Demand[messages=" + messages + "]";
  }
}
