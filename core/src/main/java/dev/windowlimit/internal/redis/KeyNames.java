package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Store;
import java.util.HashMap;
import java.util.Map;

/** A channel's keys as bytes, which are kept since one call names hundreds. Not thread-safe. */
final class KeyNames {

  final Keys keys;
  final byte[] state;
  final byte[] stores;
  private final Map<Store, byte[][]> shards = new HashMap<>();

  KeyNames(Keys keys) {
    this.keys = keys;
    this.state = keys.state().getBytes(UTF_8);
    this.stores = keys.stores().getBytes(UTF_8);
  }

  byte[] shard(History history, int side) {
    byte[][] names = shards.computeIfAbsent(history.store(), it -> new byte[2 * it.shards()][]);
    int index = 2 * history.shard() + side;
    if (names[index] == null) {
      names[index] = keys.shard(history.store(), side, history.shard()).getBytes(UTF_8);
    }
    return names[index];
  }
}
