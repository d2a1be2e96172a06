package dev.windowlimit.benchmark;

import dev.windowlimit.benchmark.gateway.Control;
import dev.windowlimit.benchmark.gateway.MeasuredGateway;
import dev.windowlimit.benchmark.gateway.Tally;
import dev.windowlimit.benchmark.gateway.Work;
import dev.windowlimit.testing.JavaProcess;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.Waiting;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;
import tools.jackson.databind.json.JsonMapper;

/** The driver's handle on a gateway's JVM. */
final class Gateway implements AutoCloseable {
  private static final Pattern METRICS_JAR =
      Pattern.compile(
          "actuator|spring-boot-(health|micrometer)|micrometer-(core|jakarta|registry)");
  private static final Pattern STARTER_JAR =
      Pattern.compile("window-limit-(core|gateway-filter|spring-boot-starter)-");
  private static final int MOST_LOG_LINES = 20;

  private final int port = Loopback.freePort();
  private final int controlPort = Loopback.freePort();
  private final HttpLoad http = new HttpLoad(port);
  private final JavaProcess process;
  private int printed;

  /** What is on a gateway's class path. */
  enum Build {
    CURRENT,
    WITH_METRICS,
    FIRST_RELEASE
  }

  Gateway(Settings settings, List<String> jvm, Build build, String... arguments) {
    // Without nodelay, each order would wait 40 ms for a delayed acknowledgement.
    List<String> command =
        new ArrayList<>(List.of("-Xms1g", "-Xmx1g", "-Dsun.net.httpserver.nodelay=true"));
    command.add("--enable-native-access=ALL-UNNAMED");
    command.addAll(jvm);
    command.addAll(List.of("-cp", classPath(build), MeasuredGateway.class.getName()));
    command.add("--spring.config.location=" + save(settings).toUri());
    command.addAll(List.of("--server.port=" + port, "--control-port=" + controlPort));
    command.addAll(List.of(arguments));
    process = JavaProcess.start(command, Map.of());
    process.awaitLog(MeasuredGateway.READY);
    // The starter connects to Redis in the background.
    Waiting.sleep(Duration.ofSeconds(1));
  }

  String url(String route) {
    return "http://" + Loopback.HOST + ":" + port + "/" + route;
  }

  /** A closed loop of HTTP requests, which each connection takes in turn. */
  Traffic requests(int connections, Request... requests) {
    return () -> http.start(connections, List.of(requests));
  }

  /** A closed loop of decisions inside the gateway. */
  Traffic decisions(int callers, Work work) {
    return () -> {
      order("start", new Control.Start(work, callers), Boolean.class);
      return patience -> order("stop", patience, Tally.class);
    };
  }

  Tally once(Work work) {
    return order("once", work, Tally.class);
  }

  /** Makes each decision once, when the one before has been answered. */
  Tally inTurn(Work work) {
    return order("in-turn", work, Tally.class);
  }

  /** Sends each request once, when the one before has been answered. */
  Tally inTurn(List<Request> requests) {
    return http.inTurn(requests);
  }

  long liveHeapBytes() {
    return order("heap", "", Long.class);
  }

  long jitMillis() {
    return order("jit", "", Long.class);
  }

  long cpuNanos() {
    return process.cpuTime().toNanos();
  }

  String get(String path) {
    return text(HttpClient.create().get().uri(url(path)));
  }

  void printLog() {
    String log = process.log();
    log.substring(printed)
        .lines()
        .filter(line -> !line.equals(MeasuredGateway.READY))
        .limit(MOST_LOG_LINES)
        .forEach(line -> System.err.println("gateway " + process.pid() + ": " + line));
    printed = log.length();
  }

  /** Ends the JVM in good order, so that a profiler can write its file. */
  @Override
  public void close() {
    process.terminate();
    process.awaitExit();
  }

  private <T> T order(String name, Object content, Class<T> reply) {
    JsonMapper json = JsonMapper.shared();
    return json.readValue(
        text(
            HttpClient.newConnection()
                .post()
                .uri("http://" + Loopback.HOST + ":" + controlPort + "/" + name)
                .send(
                    (request, out) -> out.sendString(Mono.just(json.writeValueAsString(content))))),
        reply);
  }

  private static String text(HttpClient.ResponseReceiver<?> call) {
    return call.responseSingle((response, body) ->
            response.status().code() == 200
                ? body.asString()
                : body.asString().flatMap(error -> Mono.error(new IllegalStateException(error))))
        .blockOptional(Duration.ofMinutes(3))
        .orElseThrow();
  }

  private static String classPath(Build build) {
    List<String> entries = new ArrayList<>(entries("java.class.path"));
    if (build != Build.WITH_METRICS) {
      entries.removeIf(entry -> METRICS_JAR.matcher(new File(entry).getName()).find());
    }
    if (build == Build.FIRST_RELEASE) {
      // Only the starter is exchanged, so both releases run on the same libraries.
      entries.removeIf(Gateway::isStarter);
      entries("first-release.class.path").stream().filter(Gateway::isStarter).forEach(entries::add);
    }
    return String.join(File.pathSeparator, entries);
  }

  private static boolean isStarter(String entry) {
    return STARTER_JAR.matcher(new File(entry).getName()).lookingAt();
  }

  private static List<String> entries(String property) {
    String path = Objects.requireNonNull(System.getProperty(property), property + " is not set");
    return List.of(path.split(File.pathSeparator, -1));
  }

  private static Path save(Settings settings) {
    try {
      Path file = Files.createTempFile("window-limit-benchmark-", ".yml");
      file.toFile().deleteOnExit();
      return Files.writeString(file, settings.yaml());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
