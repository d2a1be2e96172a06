package dev.windowlimit.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;

/** The names of one channel's keys. They share a hash tag, and so a Cluster slot. */
public final class Keys {

  /** Goes up when a release can no longer read a key's contents as they are. */
  private static final String FORMAT_VERSION = "v1";

  private final String base;
  private final boolean dryRun;

  /** A dry run has keys of its own, so that it spends no real quota. */
  public Keys(String prefix, Channel channel, boolean dryRun) {
    this.dryRun = dryRun;
    String tag = (channel.ofRoute() ? "route:" : "") + escape(channel.name());
    this.base = prefix + ":" + FORMAT_VERSION + ":{" + tag + "}" + (dryRun ? ":dry-run:" : ":");
  }

  public boolean isDryRun() {
    return dryRun;
  }

  public String state() {
    return base + "state";
  }

  public String log(Limit shared) {
    return base + "log:" + escape(shared.name());
  }

  /** A per window's key is this and the digest of its values. */
  public String perPrefix(Limit limit) {
    return base + "per:" + escape(limit.name()) + ":";
  }

  // A route's id is free text, and a brace in it would move the hash tag.
  private static String escape(String name) {
    return URLEncoder.encode(name, UTF_8);
  }
}
