package dev.windowlimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.testing.Call;
import dev.windowlimit.testing.JavaProcess;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Loopback;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A {@link FaultGateway}, or a gateway of the first release, in a process of its own. */
final class Gateway {
  private static final List<String> OPTIONS = List.of("-Xmx256m", "-XX:+ExitOnOutOfMemoryError");
  private static final List<String> WATCHED =
      List.of(
          "-Dio.netty.leakDetection.level=paranoid",
          // Every buffer is tracked, but with a short trace of where it was made and no more.
          "-Dio.netty.leakDetection.targetRecords=0",
          "-XX:MaxJavaStackTraceDepth=16",
          // For BlockHound.
          "-D" + FaultGateway.REPORT_BLOCKING + "=true",
          "-XX:+AllowRedefinitionToAddDeleteMethods",
          "-Djdk.attach.allowAttachSelf=true",
          // Many of these start and run on a few cores.
          "-XX:TieredStopAtLevel=1",
          "-XX:+UseSerialGC");

  private final int port = Loopback.freePort();
  private final JavaProcess process;
  private int logRead;

  private Gateway(List<String> program, List<String> settings, Map<String, String> environment) {
    List<String> arguments = new ArrayList<>(OPTIONS);
    arguments.addAll(program);
    arguments.add("--server.port=" + port);
    settings.forEach(setting -> arguments.add("--" + setting));
    process = JavaProcess.start(arguments, environment);
  }

  static Gateway start(
      Setup setup, List<String> options, List<String> settings, Map<String, String> environment) {
    List<String> program = new ArrayList<>(setup.runsAtFullSpeed() ? List.of() : WATCHED);
    program.addAll(options);
    program.addAll(List.of("-cp", System.getProperty("java.class.path")));
    program.add(FaultGateway.class.getName());
    program.add("--spring.config.location=classpath:faults/gateway.yml");
    return new Gateway(program, settings, environment);
  }

  /** It has no controls, so it must have ended before the {@link Judge} comes. */
  static Gateway startFirstRelease(List<String> options, List<String> settings) {
    List<String> program = new ArrayList<>(options);
    program.addAll(List.of("-cp", Tools.firstRelease(), "com.example.GatewayApplication"));
    program.add(
        "--spring.config.location=" + Gateway.class.getResource("/faults/first-release.yml"));
    return new Gateway(program, settings, Map.of());
  }

  Gateway awaitStart() {
    process.awaitLog("(process running for ");
    return this;
  }

  /** Returns once the gateway has forwarded enough for its code to be loaded and compiled. */
  Gateway warmUp() {
    awaitStart();
    process.await(() -> Load.to(url(Route.WARM_UP)).run().get(0).status() == 200, "a first 200");
    Load.to(url(Route.WARM_UP)).burst(300).maxOpen(20).run();
    return this;
  }

  JavaProcess process() {
    return process;
  }

  String url(Route route) {
    return url(route.path());
  }

  private String url(String path) {
    return "http://" + Loopback.HOST + ":" + port + path;
  }

  boolean served(Call call) {
    return call.url().startsWith(url("/"));
  }

  /** Runs one of {@link FaultGateway}'s controls and returns what it says. */
  String control(String name) {
    return post("/control/" + name);
  }

  /** Has the endpoint pause, resume or reset a route's channel. */
  void tell(Route route, String operation) {
    post("/actuator/windowlimit/" + route.id() + "/" + operation);
  }

  private String post(String path) {
    Call call = Load.to(url(path)).run().get(0);
    assertThat(call.status()).as("%s: %s", call.url(), call.body()).isEqualTo(200);
    return call.body();
  }

  /** The bytes in use after a full collection, which also makes Netty report its leaks. */
  long heap() {
    return Long.parseLong(control("heap"));
  }

  /** What has been logged since {@link #takeLog}. */
  String log() {
    return process.log().substring(logRead);
  }

  String takeLog() {
    String log = log();
    logRead += log.length();
    return log;
  }
}
