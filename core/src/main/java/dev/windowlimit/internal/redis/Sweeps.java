package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.Keys;
import java.util.List;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** The calls that remove expired keys, of any gateway's channels. Any thread. */
public final class Sweeps {

  /** So many of a channel's histories were removed before their time, by something else. */
  public record Swept(Keys keys, long lostHistories) {}

  private static final int MOST_DUE_AT_ONCE = 200;

  private final Script channels = Script.CHANNELS;
  private final ScriptRunner redis;
  private final String prefix;

  public Sweeps(ScriptRunner redis, String prefix) {
    this.redis = redis;
    this.prefix = prefix;
  }

  /** Adds channels to the list of those that have keys. */
  public Mono<Void> list(List<Keys> added) {
    return added.isEmpty() ? Mono.empty() : changeList(added, "", 0).then();
  }

  /** The same, and takes the channels whose turn has come. */
  public Mono<List<Keys>> takeDue(List<Keys> added) {
    return changeList(added, "", MOST_DUE_AT_ONCE)
        .map(due -> due.stream().map(channel -> new Keys(prefix, channel)).toList());
  }

  private Mono<List<String>> changeList(List<Keys> added, String removed, int mostDue) {
    String lines = String.join("\n", added.stream().map(Keys::channel).toList());
    return run(channels, Stream.of(Keys.channelList(prefix)), lines, removed, "" + mostDue);
  }

  /** Removes what has expired, and strikes the channel off the list if nothing is left. */
  public Mono<Swept> sweep(Keys keys) {
    return sweep(keys, List.of());
  }

  private Mono<Swept> sweep(Keys keys, List<String> needed) {
    return run(Script.SWEEP, Stream.concat(Stream.of(keys.state(), keys.stores()), needed.stream()))
        .flatMap(reply ->
            switch (reply.getFirst()) {
              case "keys" -> sweep(keys, reply.subList(1, reply.size()));
              case "gone" ->
                  changeList(List.of(), keys.channel(), 0).thenReturn(new Swept(keys, 0));
              default -> Mono.just(new Swept(keys, Long.parseLong(reply.get(1))));
            });
  }

  private Mono<List<String>> run(Script script, Stream<String> keys, String... arguments) {
    byte[][] names = bytes(keys);
    return Mono.fromCompletionStage(() -> redis.run(script, names, bytes(Stream.of(arguments))))
        .map(reply -> new String(reply, UTF_8).lines().toList());
  }

  private static byte[][] bytes(Stream<String> texts) {
    return texts.map(text -> text.getBytes(UTF_8)).toArray(byte[][]::new);
  }
}
