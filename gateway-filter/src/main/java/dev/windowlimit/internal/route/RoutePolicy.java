package dev.windowlimit.internal.route;

import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.count.Counting;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.Sender;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanNotOfRequiredTypeException;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;

/** A route's arguments, read. It has either a {@code limit} or a {@code channel}. */
public record RoutePolicy(
    @Nullable Rate limit, @Nullable String channel, Sender sender, Counting counting) {

  public String routeId() {
    return sender.name();
  }

  /** The route's channel, once it is certain that the route gives its limits what they need. */
  public Channel channelAmong(
      Map<String, Channel> named, Function<String, KeyResolver> keyResolvers) {
    Channel used = limit == null ? find(named) : Channel.ofRoute(routeId(), limit);
    used.limits().forEach(this::serve);
    keysBySelector(used)
        .forEach((selector, key) -> {
          if (selector instanceof Selector.Bean bean && !exists(bean, keyResolvers)) {
            throw section().wrong(key, selector, "Declare a KeyResolver bean with that name.");
          }
        });
    return used;
  }

  /** Every selector that is read from the route's requests, with the key that names it. */
  public Map<Selector, String> keysBySelector(Channel used) {
    Map<Selector, String> keys = new LinkedHashMap<>();
    counting.recipients().forEach(selector -> keys.put(selector, "recipients"));
    counting.broadcastWhen().forEach(selector -> keys.put(selector, "broadcast-when"));
    if (counting.count() != null) {
      keys.put(counting.count(), "count");
    }
    for (Limit each : used.limits()) {
      String key = "window-limit.channels." + used.name() + ".limits." + each.name() + ".per";
      each.selectors().forEach(selector -> keys.put(selector, key));
    }
    if (used.sharing() != null) {
      keys.put(used.sharing().by(), "window-limit.channels." + used.name() + ".share-by");
    }
    return keys;
  }

  private Channel find(Map<String, Channel> named) {
    String name = String.valueOf(channel);
    Channel found = named.get(name);
    if (found == null) {
      String others =
          named.isEmpty() ? "" : " " + Section.suggest(name, new TreeSet<>(named.keySet()));
      throw section()
          .wrong(
              "channel",
              name,
              "No such channel is under window-limit.channels: add it there." + others);
    }
    return found;
  }

  private void serve(Limit served) {
    String limitOf = "Limit '" + served.name() + "' of channel '" + channel + "'";
    if (served.pace() && sender.maxWait().isZero()) {
      throw section()
          .wrong(
              "max-wait",
              0,
              limitOf + " has pace, so requests must be able to wait: set max-wait.");
    }
    if (served.capsRecipients() && counting.recipients().isEmpty()) {
      throw section()
          .missing(
              "recipients",
              limitOf + " has per: recipient. Say where the recipients are, such as json:to.");
    }
    if (served.capsRecipients() && counting.broadcastSize() != null) {
      throw section()
          .wrong(
              "broadcast-size",
              counting.broadcastSize(),
              limitOf
                  + " has per: recipient, which an unknown audience would get past. Remove"
                  + " broadcast-size, or send broadcasts through another channel.");
    }
  }

  private static boolean exists(Selector.Bean bean, Function<String, KeyResolver> keyResolvers) {
    try {
      return keyResolvers.apply(bean.name()) != null;
    } catch (NoSuchBeanDefinitionException | BeanNotOfRequiredTypeException e) {
      return false;
    }
  }

  private Section section() {
    return Section.ofRoute(routeId());
  }
}
