package dev.windowlimit.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** A program whose output is kept, that takes signals, and that ends with this JVM. */
public class ChildProcess implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final Set<ChildProcess> RUNNING = ConcurrentHashMap.newKeySet();

  static {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> RUNNING.forEach(ChildProcess::close)));
  }

  private final Process process;
  private final Path log;

  protected ChildProcess(List<String> command, Map<String, String> environment) {
    try {
      log = Files.createTempFile("window-limit-", ".log");
      log.toFile().deleteOnExit();
      ProcessBuilder builder =
          new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
      builder.environment().putAll(environment);
      process = builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot run " + command.get(0), e);
    }
    RUNNING.add(this);
  }

  /** Runs a program to its end and returns its output. Any exit code but 0 is an error. */
  public static String run(String... command) {
    try (ChildProcess child = new ChildProcess(List.of(command), Map.of())) {
      if (child.awaitExit() != 0) {
        throw new IllegalStateException(String.join(" ", command) + " failed:\n" + child.log());
      }
      return child.log();
    }
  }

  public long pid() {
    return process.pid();
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** The processor time that the program has used so far. */
  public Duration cpuTime() {
    return process.info().totalCpuDuration().orElseThrow();
  }

  /** All that the program has printed, on either stream. */
  public String log() {
    try {
      return new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Writes a line to the program's standard input. */
  public void writeLine(String line) {
    try {
      process.getOutputStream().write((line + "\n").getBytes(UTF_8));
      process.getOutputStream().flush();
    } catch (IOException e) {
      throw new UncheckedIOException("The program takes no input:\n" + log(), e);
    }
  }

  /** Ends the program's standard input. */
  public void closeInput() {
    try {
      process.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Waits until the program has printed the text. */
  public void awaitLog(String text) {
    await(() -> log().contains(text), "'" + text + "'");
  }

  /** Waits for the condition, and fails with the log as soon as the program has ended. */
  public void await(BooleanSupplier condition, String what) {
    Waiting.until(
        () -> !isAlive() || condition.getAsBoolean(), PATIENCE, () -> what + ":\n" + log());
    if (!isAlive() && !condition.getAsBoolean()) {
      throw new AssertionError("The program ended before " + what + ":\n" + log());
    }
  }

  /** Waits for the program to end and returns its exit code. */
  public int awaitExit() {
    Waiting.until(() -> !isAlive(), PATIENCE, () -> "the program to end:\n" + log());
    return process.exitValue();
  }

  /** SIGSTOP. */
  public void pause() {
    signal("STOP");
  }

  /** SIGCONT. */
  public void resume() {
    signal("CONT");
  }

  /** SIGTERM. Does not wait for the program to end. */
  public void terminate() {
    process.destroy();
  }

  /** SIGKILL. Returns when the program has ended. */
  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    kill();
    RUNNING.remove(this);
  }

  private void signal(String name) {
    // Some systems have kill only as a shell built-in.
    run("sh", "-c", "kill -" + name + " " + pid());
  }
}
