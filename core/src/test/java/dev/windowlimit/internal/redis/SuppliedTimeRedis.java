package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.windowlimit.testing.RedisServer;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Runs the script on the shared real Redis, at once and at a time of the test's choosing. */
public final class SuppliedTimeRedis {

  private static final RedisCommands<byte[], byte[]> REDIS =
      RedisClient.create(RedisServer.shared().url()).connect(ByteArrayCodec.INSTANCE).sync();

  private static final Map<Script, String> DIGESTS = new ConcurrentHashMap<>();

  private SuppliedTimeRedis() {}

  public static byte[] run(Script script, byte[][] keys, byte[][] arguments, long epochMicros) {
    byte[][] withTime = Arrays.copyOf(arguments, arguments.length + 1);
    withTime[arguments.length] = Long.toString(epochMicros).getBytes(US_ASCII);
    String digest = DIGESTS.computeIfAbsent(script, first -> REDIS.scriptLoad(first.text));
    return REDIS.evalsha(digest, ScriptOutputType.VALUE, keys, withTime);
  }

  public static RedisCommands<byte[], byte[]> commands() {
    return REDIS;
  }
}
