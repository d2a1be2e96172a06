package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.windowlimit.testing.JavaProcess;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;

/** Runs the manual's consumer in JVMs whose class paths have no gateway. */
class StarterAloneTest {

  /** The starter and what it brings, by the names of their jars. */
  private static final String STARTER =
      "classes|window-limit-(core|gateway-filter)-.*|(spring-boot(-autoconfigure|-data-\\w+|-netty"
          + "|-persistence|-reactor|-transaction)?|spring-(aop|beans|context|context-support|core"
          + "|data-\\w+|expression|oxm|tx)|lettuce-core|redis-authx-core|reactor-core"
          + "|reactive-streams|netty-(buffer|codec-base|codec-dns|common|handler|resolver"
          + "|resolver-dns|transport|transport-native-unix-common)|micrometer-(commons|observation)"
          + "|commons-logging|slf4j-api|logback-\\w+|snakeyaml|jakarta.annotation-api|jspecify"
          + "|libphonenumber|jackson-core|dec)-\\d.*";

  private static final String ACTUATOR =
      "|(spring-boot-(actuator|actuator-autoconfigure|health|jackson|micrometer-\\w+)"
          + "|micrometer-(core|jakarta9)|HdrHistogram|LatencyUtils|jackson-\\w+)-\\d.*";

  private static final String WEB_AND_REFRESH =
      "|(spring-web|spring-boot-web-server|spring-cloud-context|spring-security-crypto)-\\d.*";

  private static final String MAIN =
      """
      package com.example;

      import dev.windowlimit.policy.RefusedException;
      import org.springframework.boot.SpringApplication;
      import org.springframework.boot.autoconfigure.SpringBootApplication;

      @SpringBootApplication
      public class Main {
        public static void main(String[] arguments) {
          var context = SpringApplication.run(Main.class, arguments);
          var outcomes = new java.util.ArrayList<String>();
          for (int i = 0; i < 3; i++) {
            try {
              context.getBean(SmsConsumer.class).onMessage("13800138000", "{}");
              outcomes.add("sent");
            } catch (RefusedException e) {
              outcomes.add(e.refusal().reason().name());
            } catch (Exception e) {
              outcomes.add(e.getMessage());
            }
          }
          String port = context.getEnvironment().getProperty("local.server.port");
          System.out.println("port " + port + ", outcomes " + outcomes);
        }
      }
      """;

  @TempDir private Path folder;
  private final Provider provider = Provider.start();
  private final String keyPrefix = "test-" + UUID.randomUUID();

  @AfterEach
  void stopProvider() {
    provider.close();
  }

  @Test
  void aWorkerWithOnlyTheStarterSharesALimitWithAGateway() throws IOException {
    String route =
        """
        spring.cloud.gateway.server.webflux.routes:
          - id: sms
            uri: %s
            predicates: [ Path=/sms ]
            filters: [ { name: WindowLimit, args: { channel: sms } } ]
        """
            .formatted(provider.url());
    try (TestGateway gateway = TestGateway.with(yaml("3/1h") + route).start()) {
      assertThat(gateway.post("/sms", "{}").statusCode()).isEqualTo(200);
      try (JavaProcess worker = start(libraries(STARTER), "3/1h")) {
        assertThat(worker.awaitExit()).as(worker.log()).isZero();
        assertThat(worker.log())
            .contains("port null, outcomes [sent, sent, QUOTA_EXCEEDED]")
            .doesNotContain("WARN", "ERROR");
      }
      assertThat(gateway.post("/sms", "{}").statusCode()).isEqualTo(429);
    }
  }

  @Test
  void aWorkerWithActuatorAndNoWebServerBacksOff() throws IOException {
    provider.answer("/sms", arrival -> Mono.just(new Provider.Reply(429, "{}")));
    try (JavaProcess worker = start(libraries(STARTER + ACTUATOR), "3/1h")) {
      assertThat(worker.awaitExit()).as(worker.log()).isZero();
      assertThat(worker.log())
          .contains("outcomes [The provider answered 429, REDUCED_CAPACITY, REDUCED_CAPACITY]");
    }
  }

  @Test
  void aServletServiceHasTheMetersTheEndpointAndRefresh() throws Exception {
    List<String> libraries = new ArrayList<>(libraries(STARTER + ACTUATOR + WEB_AND_REFRESH));
    try (Stream<Path> servlet = Files.list(Path.of("target/servlet-libraries"))) {
      servlet.forEach(jar -> libraries.add(jar.toString()));
    }
    try (JavaProcess service = start(libraries, "2/1h")) {
      service.awaitLog(", outcomes");
      Matcher said = Pattern.compile("port (\\d+), outcomes (.*)").matcher(service.log());
      assertThat(said.find()).as(service.log()).isTrue();
      assertThat(said.group(2)).isEqualTo("[sent, sent, QUOTA_EXCEEDED]");
      String actuator = "http://" + Loopback.HOST + ":" + said.group(1) + "/actuator/";

      String passed = "metrics/window.limit.messages?tag=route:campaigns&tag=outcome:passed";
      assertThat(read(actuator + passed, "measurements[0].value")).isEqualTo(2.0);
      assertThat(read(actuator + "windowlimit", "channels[0].limits.hourly.used")).isEqualTo(2);
      assertThat(post(actuator + "windowlimit/fax/pause").statusCode()).isEqualTo(404);
      assertThat(post(actuator + "windowlimit/sms/stop").statusCode()).isEqualTo(400);
      assertThat(post(actuator + "windowlimit/sms/pause").statusCode()).isEqualTo(200);
      assertThat((int) read(actuator + "windowlimit/sms", "pausedSeconds")).isPositive();

      Files.writeString(folder.resolve("application.yml"), yaml("many"));
      HttpResponse<String> refused = post(actuator + "refresh");
      assertThat(refused.statusCode()).isEqualTo(422);
      assertThat(refused.body()).contains("hourly.rate is 'many'");
      Files.writeString(folder.resolve("application.yml"), yaml("5/1h"));
      assertThat(post(actuator + "refresh").statusCode()).isEqualTo(200);
      assertThat(read(actuator + "windowlimit/sms", "limits.hourly.rate")).isEqualTo("5/1h");
    }
  }

  private String yaml(String rate) {
    return """
    sms.url: %s/sms
    server: { address: %s, port: 0 }
    spring.data.redis: { host: %2$s, port: %d }
    management.endpoints.web.exposure.include: windowlimit, metrics, refresh
    management.endpoint.windowlimit.access: unrestricted
    window-limit:
      key-prefix: %s
      key-secret: a secret for tests
      redis-timeout: 5s
      channels.sms.limits.hourly.rate: %s
    """
        .formatted(provider.url(), Loopback.HOST, RedisServer.shared().port(), keyPrefix, rate);
  }

  private JavaProcess start(List<String> libraries, String rate) throws IOException {
    Matcher block =
        Pattern.compile("```java\\R(package .*?)```", Pattern.DOTALL)
            .matcher(Files.readString(Path.of("../docs/java.md")));
    assertThat(block.find()).isTrue();
    String consumer =
        Files.writeString(folder.resolve("SmsConsumer.java"), block.group(1)).toString();
    String main = Files.writeString(folder.resolve("Main.java"), MAIN).toString();
    Files.writeString(folder.resolve("application.yml"), yaml(rate));
    String path = folder + File.pathSeparator + String.join(File.pathSeparator, libraries);
    String[] arguments = {"-proc:none", "-cp", path, "-d", folder.toString(), consumer, main};
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
    return JavaProcess.start(
        List.of("-XX:TieredStopAtLevel=1", "-cp", path, "com.example.Main"), Map.of());
  }

  private static List<String> libraries(String names) {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(entry -> new File(entry).getName().matches(names))
        .toList();
  }

  private static Object read(String url, String path) throws Exception {
    HttpRequest request = HttpRequest.newBuilder(URI.create(url)).build();
    return JsonPath.read(TestGateway.CLIENT.send(request, BodyHandlers.ofString()).body(), path);
  }

  private static HttpResponse<String> post(String url) throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url))
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofString("{}"))
            .build();
    return TestGateway.CLIENT.send(request, BodyHandlers.ofString());
  }
}
