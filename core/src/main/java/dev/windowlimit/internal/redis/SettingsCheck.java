package dev.windowlimit.internal.redis;

import io.lettuce.core.RedisBusyException;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisAsyncCommands;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Names in the log the settings of a server that can lose quotas or hide a failover, each once. It
 * asks by INFO, since managed services refuse CONFIG. Any thread; nothing here waits.
 */
final class SettingsCheck {

  private static final Log LOG = LogFactory.getLog(SettingsCheck.class);

  /** Some servers answer INFO, but not from a script, which is where the limiter needs it. */
  private static final String SEES_RUN_ID =
      """
      local info = redis.pcall('INFO', 'server')
      return type(info) == 'string' and string.find(info, 'run_id:%w') and 1 or 0
      """;

  private static final String EVICTS =
      "has an allkeys-* maxmemory-policy, so quotas and caps can be evicted when it is full. Set"
          + " maxmemory-policy to noeviction or to a volatile-* policy.";
  private static final String FORGETS =
      "has no append-only file, so a restart loses the recent sends of callers and recipients, and"
          + " any quota that no running gateway remembers. If you have limits of over 10 s, set"
          + " appendonly to yes.";
  private static final String REFUSES_INFO =
      "refuses INFO, so its settings cannot be checked, and a failover can go unnoticed. Add +info"
          + " to the Redis user's ACL, or remove the rename-command for INFO.";
  private static final String HIDES_RUN_ID =
      "shows scripts no run_id in INFO, so a failover can go unnoticed. After one, pause the"
          + " channels for a window, or use a Redis that shows it.";

  private final Set<String> logged = ConcurrentHashMap.newKeySet();

  /** A question that gets no answer is dropped: it is for the limiter's calls to find outages. */
  void inspect(String server, RedisAsyncCommands<byte[], byte[]> redis) {
    CompletionStage<String> info = redis.info();
    CompletionStage<Boolean> seesRunId = redis.eval(SEES_RUN_ID, ScriptOutputType.BOOLEAN);
    info.whenComplete((text, error) -> {
      if (error == null) {
        readSettings(server, text);
      } else if (error instanceof RedisCommandExecutionException
          && !(error instanceof RedisBusyException)) {
        report(LOG::warn, server, REFUSES_INFO);
      }
    });
    info.thenAcceptBoth(
        seesRunId,
        (_, seen) -> {
          if (!seen) {
            report(LOG::warn, server, HIDES_RUN_ID);
          }
        });
  }

  private void readSettings(String server, String info) {
    if (info.contains("\nmaxmemory_policy:allkeys-") && !info.contains("\nmaxmemory:0\r")) {
      report(LOG::warn, server, EVICTS);
    }
    // No warning, since it is Redis's default and does no harm to short windows.
    if (info.contains("\naof_enabled:0")) {
      report(LOG::info, server, FORGETS);
    }
  }

  private void report(Consumer<String> level, String server, String finding) {
    String line = "The Redis at " + server + " " + finding;
    if (logged.add(line)) {
      level.accept(line);
    }
  }
}
