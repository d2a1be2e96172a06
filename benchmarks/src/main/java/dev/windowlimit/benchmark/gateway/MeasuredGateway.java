package dev.windowlimit.benchmark.gateway;

import java.io.IOException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** An ordinary gateway application with the starter on its class path. */
@SpringBootApplication(proxyBeanMethods = false)
public class MeasuredGateway {
  /** What the gateway prints once it takes orders. */
  public static final String READY = "The gateway is ready";

  public static void main(String[] arguments) throws IOException {
    new Control(SpringApplication.run(MeasuredGateway.class, arguments)).listen();
    System.out.println(READY);
  }

  @Bean
  KeyResolver oneKey() {
    Mono<String> key = Mono.just("all");
    return _ -> key;
  }
}
