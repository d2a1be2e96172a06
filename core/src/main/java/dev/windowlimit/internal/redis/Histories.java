package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The histories that one call touches, and the runs in which it names them. */
final class Histories {

  /** The script hands a shard's fields to one command, and Lua can pass only so many values. */
  private static final int MOST_IN_A_SHARD = 1000;

  /** Neighbours among a call's windows with the same rules and cost, and numbers in a row. */
  record Run(int kind, long cost, int from, int to) {

    Bytes writeTo(Bytes out) {
      return out.count(kind).number(cost).count(from).count(to);
    }
  }

  final Numbering<History> numbers;
  final Numbering<List<Rule>> kinds = new Numbering<>(1);
  private final Numbering<Store> stores = new Numbering<>(1);
  private final Numbering<Rule> rules;
  private final ChannelRules channel;

  Histories(ChannelRules channel, Numbering<Rule> rules, int expected) {
    this.channel = channel;
    this.rules = rules;
    this.numbers = new Numbering<>(expected);
    // Every call names them all, which is how a longer window keeps what is already stored.
    channel.storeLivesMicros().keySet().forEach(stores::of);
  }

  /** Takes in some windows, and returns their runs. */
  List<Run> add(List<PerWindow> windows) {
    List<Run> runs = new ArrayList<>(1);
    for (int start = 0, end; start < windows.size(); start = end) {
      PerWindow first = windows.get(start);
      int from = numbers.of(first.history());
      end = start + 1;
      while (end < windows.size()
          && !first.isQueueable()
          && windows.get(end).cost() == first.cost()
          && windows.get(end).rules().equals(first.rules())
          && numbers.of(windows.get(end).history()) == from + end - start) {
        end++;
      }
      runs.add(new Run(kindOf(first), first.cost(), from, from + end - start - 1));
    }
    return runs;
  }

  private int kindOf(PerWindow window) {
    int known = kinds.all().size();
    int kind = kinds.of(window.rules());
    if (kind > known) {
      window.rules().forEach(rules::of);
      stores.of(window.history().store());
    }
    return kind;
  }

  /** Writes the argument that describes them, and adds the keys that it speaks of. */
  byte[] write(KeyNames names, List<byte[]> keys) {
    if (stores.all().isEmpty()) {
      return new byte[0];
    }
    keys.add(names.stores);
    Bytes out = new Bytes(256 + numbers.all().size() * 16).count(stores.all().size());
    Map<Store, Long> lives = channel.storeLivesMicros();
    for (Store store : stores.all()) {
      out.shortString(store.id().getBytes(UTF_8)).small(store.shards());
      // After a refresh, a correction can be the last that is heard of its store.
      out.flag(store.capsRecipients()).number(lives.getOrDefault(store, 0L));
    }
    for (Rule rule : rules.all().subList(channel.shared().size(), rules.all().size())) {
      out.small(stores.of(Store.of(rule.limit()))).shortString(rule.limit().name().getBytes(UTF_8));
      out.number(rule.firstReleaseGraceMicros());
    }
    out.count(kinds.all().size());
    for (List<Rule> kind : kinds.all()) {
      out.count(kind.size());
      kind.forEach(rule -> out.count(rules.of(rule)));
    }
    writeByShard(out, names, keys);
    return out.toArray();
  }

  private void writeByShard(Bytes out, KeyNames names, List<byte[]> keys) {
    // The store, the shard and the index, in one number that sorts by them in that order.
    List<History> all = numbers.all();
    long[] places = new long[all.size()];
    for (int i = 0; i < places.length; i++) {
      History history = all.get(i);
      places[i] = (long) stores.of(history.store()) << 48 | (long) history.shard() << 32 | i;
    }
    Arrays.sort(places);

    Bytes shards = new Bytes(1024);
    int shardCount = 0;
    for (int start = 0, end; start < places.length; start = end, shardCount++) {
      end = start + 1;
      while (end < Math.min(places.length, start + MOST_IN_A_SHARD)
          && places[end] >> 32 == places[start] >> 32) {
        end++;
      }
      shards.small((int) (places[start] >> 48)).small(end - start);
      History first = all.get((int) places[start]);
      keys.add(names.shard(first, 0));
      keys.add(names.shard(first, 1));
    }
    out.count(places.length).count(shardCount).raw(shards.toArray());
    for (long place : places) {
      out.count((int) place + 1);
    }
    for (long place : places) {
      out.bits(all.get((int) place).field());
    }
  }
}
