package dev.windowlimit.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.io.ClassPathResource;
import reactor.core.publisher.Mono;

/** Starts the stand-in providers and the gateway in front of them. */
@SpringBootApplication(proxyBeanMethods = false)
public class DemoGateway {

  public static void main(String[] args) throws IOException {
    String url = url(start(args).getEnvironment());
    String commands = new ClassPathResource("commands.txt").getContentAsString(UTF_8);
    System.out.print(commands.replace("{url}", url));
  }

  static ConfigurableApplicationContext start(String... args) {
    var application = new SpringApplication(DemoGateway.class);
    application.addInitializers(context -> addStandIns((GenericApplicationContext) context));
    return application.run(args);
  }

  static String url(Environment environment) {
    return "http://127.0.0.1:" + environment.getRequiredProperty("local.server.port");
  }

  /** They take a free port, which must be known before the routes are read. */
  private static void addStandIns(GenericApplicationContext context) {
    var standIns = new StandIns();
    context.registerBean(StandIns.class, () -> standIns);
    var address = new MapPropertySource("stand-ins", Map.of("stand-ins.uri", standIns.uri()));
    context.getEnvironment().getPropertySources().addLast(address);
  }

  /** Gives the stock limiter one bucket for each route. Window Limit needs no such bean. */
  @Bean
  KeyResolver allCallersTogether() {
    return _ -> Mono.just("all");
  }
}
