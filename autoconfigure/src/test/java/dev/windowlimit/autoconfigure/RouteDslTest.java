package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.policy.WhenRedisFails;
import dev.windowlimit.testing.Provider;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.Buildable;
import org.springframework.cloud.gateway.route.builder.GatewayFilterSpec;
import org.springframework.cloud.gateway.route.builder.PredicateSpec;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.support.GenericApplicationContext;

class RouteDslTest {

  private static final String CHANNEL =
      "window-limit.channels.sms.limits.hour: { rate: 5/1h, reserve: 2 }";

  static class Routes {

    @Bean
    RouteLocator routes(
        RouteLocatorBuilder builder,
        WindowLimitGatewayFilterFactory windowLimit,
        @Value("${provider}") String provider) {
      Duration wait = Duration.ofSeconds(30);
      return builder
          .routes()
          .route(
              "app",
              route ->
                  route
                      .path("/app/**")
                      .filters(f ->
                          windowLimit.addTo(f, c -> c.limit("1/1h").maxWait(wait)).stripPrefix(1))
                      .uri(provider))
          .route(
              "codes",
              route ->
                  route
                      .path("/codes")
                      .filters(f ->
                          windowLimit.addTo(
                              f,
                              c ->
                                  c.channel("sms")
                                      .recipients("json:to")
                                      .priority(Priority.HIGH)
                                      .maxWait(wait)))
                      .uri(provider))
          .route(
              "news",
              route ->
                  route
                      .path("/news")
                      .filters(f ->
                          f.filter(
                              windowLimit.apply(
                                  "news",
                                  c ->
                                      c.limit(Rate.of(100, Duration.ofHours(1)))
                                          .maxWait(wait)
                                          .recipients("json:to", "json:cc")
                                          .separators("+")
                                          .count("query:n")
                                          .broadcastWhen("json:party")
                                          .broadcastSize(30)
                                          .whenRedisFails(new WhenRedisFails.Reject())
                                          .dryRun(false))))
                      .uri(provider))
          .build();
    }
  }

  @Test
  void limitsRoutesBuiltInJavaAndHoldsThemAgainstLaterChannels() {
    try (Provider provider = Provider.start();
        TestGateway gateway =
            TestGateway.with(CHANNEL)
                .property("provider", provider.url())
                .classes(Routes.class)
                .start()) {
      assertThat(gateway.post("/app/send", "{}").statusCode()).isEqualTo(200);
      HttpResponse<String> refused = gateway.post("/app/send", "{}");
      assertThat(refused.statusCode()).isEqualTo(429);
      assertThat(refused.headers().firstValue("RateLimit-Policy")).hasValue("\"app\";q=1;w=3600");
      assertThat(provider.take("/send").list()).hasSize(1);

      assertThat(rateLimit(gateway.post("/news?n=2", "{\"to\":\"a+b\",\"cc\":\"c,d\"}")))
          .endsWith("c=6");
      assertThat(rateLimit(gateway.post("/news?n=1", "{\"party\":\"x\"}"))).endsWith("c=30");

      assertThat(gateway.post("/codes", "{\"to\":[1,2,3,4,5]}").statusCode()).isEqualTo(200);
      assertThat(gateway.refresh(CHANNEL.replace("sms", "text"))).isFalse();
      assertThat(gateway.post("/codes", "{\"to\":[1]}").statusCode()).isEqualTo(429);
      assertThat(gateway.refresh(CHANNEL.replace("5/1h", "6/1h"))).isTrue();
      assertThat(gateway.post("/codes", "{\"to\":[1]}").statusCode()).isEqualTo(200);
      assertThat(gateway.post("/codes", "{\"to\":[1]}").statusCode()).isEqualTo(429);
    }
  }

  @Test
  void checksArgumentsAsItDoesInYaml() {
    assertRefused(
        "app",
        (windowLimit, f) -> windowLimit.addTo(f, c -> c.channel("smss")),
        "Route 'app': channel is 'smss'");
  }

  @Test
  void refusesALimitOnARouteWithNoId() {
    assertRefused(
        null, (windowLimit, f) -> windowLimit.addTo(f, c -> c.limit("1/s")), "route with no id");
  }

  @Test
  void refusesAFilterThatWasNotToldItsRoute() {
    assertRefused(
        "app", (windowLimit, f) -> f.filter(windowLimit.apply(c -> c.limit("1/s"))), "addTo");
  }

  @Test
  void refusesAFilterMadeForAnotherRoute() {
    assertRefused(
        "app",
        (windowLimit, f) -> f.filter(windowLimit.apply("other", c -> c.limit("1/s"))),
        "Route 'app': WindowLimit was made for the route id 'other'");
  }

  @Test
  void refusesTwoFiltersOnOneRoute() {
    assertRefused(
        "app",
        (windowLimit, f) ->
            windowLimit.addTo(windowLimit.addTo(f, c -> c.limit("1/s")), c -> c.channel("sms")),
        "Route 'app': WindowLimit is on the route 2 times");
  }

  private static String rateLimit(HttpResponse<String> response) {
    return response.headers().firstValue("RateLimit").orElseThrow();
  }

  private static void assertRefused(
      String routeId,
      BiFunction<WindowLimitGatewayFilterFactory, GatewayFilterSpec, GatewayFilterSpec> filters,
      String message) {
    Contexts.gateway(CHANNEL)
        .withInitializer(context ->
            ((GenericApplicationContext) context)
                .registerBean(
                    "routes",
                    RouteLocator.class,
                    () -> {
                      var windowLimit = context.getBean(WindowLimitGatewayFilterFactory.class);
                      var routes = context.getBean(RouteLocatorBuilder.class).routes();
                      Function<PredicateSpec, Buildable<Route>> route =
                          r ->
                              r.path("/")
                                  .filters(f -> filters.apply(windowLimit, f))
                                  .uri("no://op");
                      return (routeId == null ? routes.route(route) : routes.route(routeId, route))
                          .build();
                    }))
        .run(context -> assertThat(Contexts.advice(context.getStartupFailure())).contains(message));
  }
}
