package dev.windowlimit.internal.lifecycle;

/** Puts the channels of a refresh into force, unless the configuration has a mistake. */
public interface RefreshGuard {

  String REFUSED = "The previous routes and window-limit channels stay in force";
  String TAKEN = "The changed window-limit channels are in force";

  /** Throws the configuration's first mistake. May block. */
  void verify();

  /** How often a refresh has been kept out, for whatever reason. */
  long failedRefreshes();
}
