package dev.windowlimit.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/** A real Redis or Valkey on a free loopback port. It keeps nothing across a restart. */
public final class RedisServer implements AutoCloseable {
  private static final int REPLY_TIMEOUT_MILLIS = 30_000;

  private static RedisServer shared;

  private final Path binary;
  private final List<String> arguments;
  private final int port = Loopback.freePort();
  private final Path directory;
  private volatile ChildProcess process;

  private RedisServer(Path binary, List<String> arguments) {
    this.binary = binary;
    this.arguments = arguments;
    try {
      directory = Files.createTempDirectory("window-limit-redis-");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Starts the server on PATH, with extra arguments such as {@code "--maxmemory", "1mb"}. */
  public static RedisServer start(String... arguments) {
    return start(binaryOnPath(), arguments);
  }

  public static RedisServer start(Path binary, String... arguments) {
    RedisServer server = new RedisServer(binary, List.of(arguments));
    server.launch(binary, Map.of());
    return server;
  }

  /** One server for the whole JVM. Use keys of your own, and do not flush, pause or close it. */
  public static synchronized RedisServer shared() {
    if (shared == null) {
      shared = start();
      Runtime.getRuntime().addShutdownHook(new Thread(shared::close));
    }
    return shared;
  }

  public static Path binaryOnPath() {
    String[] folders = System.getenv("PATH").split(File.pathSeparator, -1);
    return Stream.of("redis-server", "valkey-server")
        .flatMap(name -> Stream.of(folders).map(folder -> Path.of(folder, name)))
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(() ->
            new IllegalStateException(
                "No redis-server or valkey-server is on PATH. scripts/test installs one."));
  }

  public int port() {
    return port;
  }

  public String url() {
    return "redis://" + Loopback.HOST + ":" + port;
  }

  /**
   * Runs one command on a new connection. The reply is a String, a Long, a List of replies or null;
   * an error reply is thrown as an {@link IllegalStateException}.
   */
  public Object call(String... command) {
    try (Socket socket = new Socket(Loopback.HOST, port)) {
      socket.setSoTimeout(REPLY_TIMEOUT_MILLIS);
      InputStream in = new BufferedInputStream(socket.getInputStream());
      int password = arguments.indexOf("--requirepass") + 1;
      if (password > 0) {
        write(socket.getOutputStream(), "AUTH", arguments.get(password));
        read(in);
      }
      write(socket.getOutputStream(), command);
      return read(in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** One field of INFO, such as {@code used_memory}. */
  public String info(String field) {
    return ((String) call("INFO", "everything"))
        .lines()
        .filter(line -> line.startsWith(field + ":"))
        .map(line -> line.substring(field.length() + 1))
        .findFirst()
        .orElse("");
  }

  /** Ends the server at once, as a crash would. */
  public void kill() {
    process.close();
  }

  /** Starts the server again, empty and on the same port. Kills it first if it is running. */
  public void restart() {
    restart(binary, Map.of());
  }

  /** As {@link #restart()}, but runs another program or adds to its environment, this once. */
  public void restart(Path program, Map<String, String> environment) {
    kill();
    launch(program, environment);
  }

  /** Freezes the server: connections stay open and nothing is answered. */
  public void pause() {
    process.pause();
  }

  public void resume() {
    process.resume();
  }

  public String log() {
    return process.log();
  }

  @Override
  public void close() {
    kill();
    FileSystemUtils.deleteRecursively(directory.toFile());
  }

  private void launch(Path program, Map<String, String> environment) {
    // A file, since Sentinel needs one to rewrite.
    Path configuration = directory.resolve("redis.conf");
    try {
      Files.deleteIfExists(directory.resolve("dump.rdb"));
      Files.writeString(
          configuration,
          "bind " + Loopback.HOST + "\nport " + port + "\ndir \"" + directory + "\"\n");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<String> command = new ArrayList<>(List.of(program.toString(), configuration.toString()));
    if (!arguments.contains("--sentinel")) {
      command.addAll(List.of("--save", "", "--appendonly", "no"));
    }
    command.addAll(arguments);
    process = new ChildProcess(command, environment);
    process.await(this::answers, "Redis to answer");
  }

  private boolean answers() {
    try {
      return "PONG".equals(call("PING"));
    } catch (UncheckedIOException | IllegalStateException notYet) {
      return false;
    }
  }

  private static void write(OutputStream out, String... command) throws IOException {
    StringBuilder request = new StringBuilder("*" + command.length + "\r\n");
    for (String word : command) {
      request.append('$').append(word.getBytes(UTF_8).length).append("\r\n");
      request.append(word).append("\r\n");
    }
    out.write(request.toString().getBytes(UTF_8));
  }

  private static Object read(InputStream in) throws IOException {
    String line = readLine(in);
    String rest = line.substring(1);
    return switch (line.charAt(0)) {
      case '+' -> rest;
      case ':' -> Long.valueOf(rest);
      case '$' -> rest.equals("-1") ? null : readText(in, Integer.parseInt(rest));
      case '*' -> rest.equals("-1") ? null : readList(in, Integer.parseInt(rest));
      default -> throw new IllegalStateException(rest);
    };
  }

  private static String readText(InputStream in, int length) throws IOException {
    String text = new String(in.readNBytes(length), UTF_8);
    in.skipNBytes(2);
    return text;
  }

  private static List<Object> readList(InputStream in, int size) throws IOException {
    List<Object> replies = new ArrayList<>();
    while (replies.size() < size) {
      replies.add(read(in));
    }
    return replies;
  }

  private static String readLine(InputStream in) throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    for (int next = in.read(); next != '\n'; next = in.read()) {
      if (next < 0) {
        throw new EOFException("Redis closed the connection");
      }
      line.write(next);
    }
    return line.toString(UTF_8).stripTrailing();
  }
}
