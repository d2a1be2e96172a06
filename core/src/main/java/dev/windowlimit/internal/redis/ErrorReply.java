package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.RedisCommandExecutionException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An error that Redis answered with. Its message is Redis's text, without echoed arguments. */
public final class ErrorReply extends RedisCommandExecutionException {

  private static final long serialVersionUID = 1;

  private static final Pattern NAMED_COMMAND =
      Pattern.compile("(?:to run the|unknown command) ['`]([\\w|]+)");
  private static final Pattern SCRIPT_LINE = Pattern.compile("user_script: ?(\\d{1,6})");
  private static final Pattern LUA_CALL = Pattern.compile("call\\('(\\w+)'");

  /** An unknown AUTH or HELLO is echoed with its password. */
  private static final Pattern ECHO = Pattern.compile("(?is),? with args beginning.*");

  private record Remedy(String errorPattern, String advice) {}

  /** The first that matches. Redis 6.2 puts an error of a script behind a text of its own. */
  private static final List<Remedy> REMEDIES =
      List.of(
          new Remedy(
              "WRONGPASS|NOAUTH|invalid password|AUTH.*(without any|no) password",
              "Check spring.data.redis.username and spring.data.redis.password."),
          new Remedy(
              "(?i)no permissions to access|can't access",
              "Let the Redis user's ACL read and write the keys that begin with"
                  + " window-limit.key-prefix."),
          new Remedy(
              "NOPERM|ACL failure|can't run this command", "Add +%s to the Redis user's ACL."),
          new Remedy(
              "(?i)unknown (redis )?command|command is not allowed from script",
              "Remove the rename-command for %S, or use a Redis that offers it."),
          new Remedy(
              "DB index|SELECT is not allowed",
              "Set spring.data.redis.database to one that this Redis has."),
          new Remedy("\\bOOM\\b", "Raise maxmemory, or free some of Redis's memory."),
          new Remedy(
              "READONLY|MASTERDOWN",
              "This is a replica. Unless a failover is under way, give the primary's address."),
          new Remedy(
              "MISCONF|NOREPLICAS", "Redis cannot take writes: look at its disk and its replicas."),
          new Remedy("LOADING", "Wait until Redis has loaded its data."),
          new Remedy("\\bBUSY\\b", "Wait for the script that holds Redis up, or use SCRIPT KILL."),
          new Remedy("max number of clients", "Raise maxclients, or close other clients."),
          new Remedy(
              "WRONGTYPE",
              "Something else writes the limiter's keys. Choose another window-limit.key-prefix."),
          new Remedy(
              "CLUSTERDOWN|TRYAGAIN", "Wait for the Cluster to settle, and see CLUSTER INFO."),
          new Remedy(
              "^MOVED|cluster support disabled",
              "Set spring.data.redis.cluster.nodes for a Cluster, and only for a Cluster."),
          new Remedy(
              "user_script",
              "The limiter's script failed. Unless something else writes its keys, report this"
                  + " as a bug."));

  /** How many of a failure's causes are looked at. They can form a circle. */
  private static final int MAX_CAUSES = 100;

  private final String command;

  private ErrorReply(String text, String otherwise) {
    super(text);
    command = find(NAMED_COMMAND, text).map(it -> it.toUpperCase(Locale.ROOT)).orElse(otherwise);
  }

  /** The answer to a script. Redis 6.2 and 7.0 give only the line of a denied command. */
  static ErrorReply to(String command, Script script, Throwable error) {
    return new ErrorReply(
        textOf(error),
        find(SCRIPT_LINE, textOf(error))
            .map(number -> Math.max(0, Integer.parseInt(number) - 1))
            .flatMap(before -> new String(script.text, UTF_8).lines().skip(before).findFirst())
            .flatMap(line -> find(LUA_CALL, line))
            .orElse(command));
  }

  /** The error from Redis behind a failure, or null if Redis did not answer. */
  public static @Nullable ErrorReply in(Throwable failure) {
    List<Throwable> causes = new ArrayList<>(List.of(failure));
    for (int i = 0; i < Math.min(causes.size(), MAX_CAUSES); i++) {
      Throwable next = causes.get(i);
      if (next instanceof ErrorReply reply) {
        return reply;
      }
      if (next instanceof RedisCommandExecutionException) {
        return new ErrorReply(textOf(next), "a new connection");
      }
      if (next.getCause() != null) {
        causes.add(next.getCause());
      }
      // Where Lettuce keeps the failures of a Cluster's nodes, and of Sentinels.
      causes.addAll(List.of(next.getSuppressed()));
    }
    return null;
  }

  /** What Redis refused, such as {@code TIME}, or "a new connection". */
  public String command() {
    return command;
  }

  /** What the operator can do, as whole sentences. */
  public String remedy() {
    return REMEDIES.stream()
        .filter(remedy -> Pattern.compile(remedy.errorPattern()).matcher(getMessage()).find())
        .findFirst()
        .map(found -> String.format(Locale.ROOT, found.advice(), command.toLowerCase(Locale.ROOT)))
        .orElse("See Redis's own log.");
  }

  private static String textOf(Throwable error) {
    return ECHO.matcher(String.valueOf(error.getMessage())).replaceFirst("");
  }

  private static Optional<String> find(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(found -> found.group(1)).findFirst();
  }
}
