package dev.windowlimit.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.util.Base64;

/**
 * The names of one channel's keys. They share a hash tag, and so a Cluster slot. Each has the
 * version of its own format, so that releases share all the keys that both can read.
 *
 * @param channel the part of each name that stands for the channel
 */
public record Keys(String prefix, String channel) {

  private static final String DRY_RUN = ":dry-run";

  /** A dry run has keys of its own, so that it spends no real quota. */
  public Keys(String prefix, Channel channel, boolean dryRun) {
    String tag = (channel.ofRoute() ? "route:" : "") + escape(channel.name());
    this(prefix, "{" + tag + "}" + (dryRun ? DRY_RUN : ""));
  }

  /** The one key that belongs to no channel. */
  public static String channelList(String prefix) {
    return prefix + ":v2:channels";
  }

  public boolean isDryRun() {
    return channel.endsWith(DRY_RUN);
  }

  public String state() {
    return name("v1", "state");
  }

  public String log(Limit shared) {
    return name("v1", "log:" + escape(shared.name()));
  }

  public String stores() {
    return name("v2", "stores");
  }

  public String shard(Store store, int side, int shard) {
    return name("v2", "per:" + store.id() + ":" + side + ":" + shard);
  }

  /** Where the first release kept one per window. */
  public String ofFirstRelease(Limit per, History history) {
    byte[] digest = ByteBuffer.allocate(12).putLong(history.field()).putInt(history.rest()).array();
    return name(
        "v1", "per:" + escape(per.name()) + ":" + Base64.getUrlEncoder().encodeToString(digest));
  }

  private String name(String formatVersion, String end) {
    return prefix + ":" + formatVersion + ":" + channel + ":" + end;
  }

  // A route's id is free text, and a brace in it would move the hash tag.
  private static String escape(String name) {
    return URLEncoder.encode(name, UTF_8);
  }
}
