package dev.windowlimit.adoption;

import dev.windowlimit.testing.ChildProcess;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A user's worker, run with {@code java -jar}. Its {@code WorkerApplication} lists the jobs. */
final class UserWorker extends ChildProcess {
  private int jobs;

  private UserWorker(List<String> command) {
    super(command, Map.of());
  }

  static UserWorker launch(UserProject project, RedisServer redis, Provider provider) {
    return new UserWorker(project.command(redis, provider));
  }

  void awaitStart() {
    awaitLog("Started WorkerApplication");
  }

  /** Has the worker do a job, and returns the result. */
  String work(String job) {
    begin(job);
    return awaitResult();
  }

  void begin(String job) {
    jobs++;
    writeLine(job);
  }

  /** The result of the job that was begun last. */
  String awaitResult() {
    Matcher result = Pattern.compile("Job " + jobs + ": (.*)\\R").matcher("");
    await(() -> result.reset(log()).find(), "the result of job " + jobs);
    return result.group(1);
  }
}
