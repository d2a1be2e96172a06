package dev.windowlimit.faults;

import dev.windowlimit.testing.RedisServer;
import java.util.List;

/** The Redis servers of a rig. */
interface Topology extends AutoCloseable {

  /** The settings with which a gateway reaches them. */
  List<String> settings();

  /** The server that holds a route's channel now. */
  RedisServer primaryOf(Route route);

  @Override
  void close();
}
