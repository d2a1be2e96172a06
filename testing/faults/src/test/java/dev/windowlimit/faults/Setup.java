package dev.windowlimit.faults;

/** How the Redis and the two gateways of a {@link Rig} are set up. */
enum Setup {
  STANDALONE,
  /** The gateways run warm and at full speed: both compilers, and no detectors. */
  ORDINARY_JVM,
  /** The same, with the routes of {@code fairness.yml}. */
  FAIRNESS,
  /** The second gateway's clock is 5 s ahead. */
  CLOCKS_APART,
  /** The gateways speak HTTP/2 to a provider that offers it. */
  HTTP2,
  PASSWORD,
  ACL_OVER_TLS,
  SENTINEL,
  CLUSTER;

  boolean runsAtFullSpeed() {
    return this == ORDINARY_JVM || this == FAIRNESS;
  }
}
