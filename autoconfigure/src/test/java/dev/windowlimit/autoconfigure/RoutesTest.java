package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.gateway.WindowLimitGatewayFilterFactory;
import dev.windowlimit.internal.lifecycle.ConfigurationGuard;
import dev.windowlimit.internal.properties.NamedChannels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.filter.ratelimit.RateLimiter;
import org.springframework.cloud.gateway.route.RouteLocator;
import reactor.core.publisher.Mono;

/** What stops start-up, and what does not, in a whole gateway. */
class RoutesTest {

  private static final String CHANNELS =
      """
      window-limit:
        key-secret: secret
        channels:
          sms.limits.second.rate: 9/1s
          paced.limits.even: { rate: 9/1s, pace: true }
          capped.limits.phone: { rate: 9/1h, per: recipient }
          by-bean.limits.caller: { rate: 9/1s, per: "bean:caller" }
          by-path.limits.app: { rate: 9/1s, per: "path:app" }
      """;
  private static final String ROUTES = "spring.cloud.gateway.server.webflux.routes";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          WindowLimit                 | limit or channel is missing               | WindowLimit=200/1s
          WindowLimit=200             | limit is '200'                            | n/window
          WindowLimit=sms             | limit is 'sms'                            | channel: sms
          WindowLimit=1,000/1s, 5s    | limit is '1,000/1s'                       | not 1,000
          WindowLimit=9/1month        | limit is '9/1month'                       | needs a zone
          WindowLimit=9/1s, 10        | max-wait is '10'                          | such as 250ms or 10s
          WindowLimit=9/1s, 10s, high | the shortcut has the surplus value 'high' | 'args'
          """)
  void refusesAMistakeInTheShortcut(String filter, String problem, String remedy) {
    assertRefused(route("app", '"' + filter + '"'), "Route 'app': " + problem, remedy);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          limit: 9/1s, channel: sms                     | limit is '9/1s' and channel is 'sms' | Give only one
          limit: [ 9/1s, 99/1m ]                        | limit is '[                          | single value
          channel: smss                                 | channel is 'smss'                    | Did you mean 'sms'?
          channel: sms, max-wiat: 1s                    | max-wiat is not a known key          | Did you mean 'max-wait'?
          channel: sms, max-wait: 1s, maxWait: 2s       | max-wait is given twice              | Remove one
          channel: sms, max-wait: 2d                    | max-wait is '2d'                     | from 0 to 1d
          channel: sms, priority: urgent                | priority is 'urgent'                 | high, normal, low
          channel: sms, when-redis-fails: open          | when-redis-fails is 'open'           | reject, allow, or
          channel: sms, dry-run: maybe                  | dry-run is 'maybe'                   | true or false
          channel: sms, recipients: to                  | recipients is 'to'                   | json:PATH
          channel: sms, recipients: []                  | recipients is empty                  | json:to
          channel: sms, recipients: [ json: to ]        | recipients is '{json=to}'            | json:PATH
          channel: sms, recipients: "json:a, json:a"    | recipients is '[json:a, json:a]'     | each selector once
          channel: sms, separators: ","                 | separators is ','                    | without recipients
          channel: sms, broadcast-size: 5               | broadcast-size is '5'                | without recipients or broadcast-when
          channel: sms, count: "path:n"                 | count is 'path:n'                    | Path=/send/{n}
          channel: sms, count: "bean:environment"       | count is 'bean:environment'          | KeyResolver bean
          channel: paced                                | max-wait is '0'                      | Limit 'even' of channel 'paced' has pace
          channel: capped, count: "json:n"              | recipients is missing                | Limit 'phone' of channel 'capped'
          channel: capped, recipients: "json:to", broadcast-size: 5 | broadcast-size is '5'    | Limit 'phone' of channel 'capped'
          channel: by-bean | window-limit.channels.by-bean.limits.caller.per is 'bean:caller'  | KeyResolver bean
          channel: by-path | window-limit.channels.by-path.limits.app.per is 'path:app'        | Path=/send/{app}
          """)
  void refusesAMistakeInTheArguments(String arguments, String problem, String remedy) {
    assertRefused(route("app", filter(arguments)), "Route 'app': " + problem, remedy);
  }

  @Test
  void refusesALimitOnARouteWithNoId() {
    assertRefused(
        route(null, "WindowLimit=9/1s"), "limit is '9/1s' on a route with no id", "an id");
  }

  @Test
  void refusesTwoLimitsUnderOneId() {
    assertRefused(
        route("app", "WindowLimit=9/1s") + ", " + route("app", "WindowLimit=8/1s"),
        "Route 'app': limit is '8/1s', and another route",
        "its own id");
  }

  @Test
  void refusesTwoFiltersOnOneRoute() {
    assertRefused(
        route("app", "WindowLimit=9/1s, WindowLimit=99/1m"),
        "Route 'app': WindowLimit is on the route 2 times",
        "list them in a channel");
  }

  @Test
  void countsADefaultFilterAsOneOfThem() {
    Contexts.gateway(yaml(route("app", "WindowLimit=9/1s")))
        .withPropertyValues(
            "spring.cloud.gateway.server.webflux.default-filters[0]=WindowLimit=5/s")
        .run(context ->
            assertThat(Contexts.advice(context.getStartupFailure()))
                .contains("Route 'app': WindowLimit is on the route 2 times"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "fail-on-route-definition-error",
        "predicate.weight.enabled",
        "route-refresh-listener.enabled"
      })
  void stopsEvenAGatewayThatWouldCarryOn(String setting) {
    Contexts.gateway(yaml(route("app", "WindowLimit=200")))
        .withPropertyValues("spring.cloud.gateway.server.webflux." + setting + "=false")
        .run(context ->
            assertThat(Contexts.advice(context.getStartupFailure())).contains("limit is '200'"));
  }

  @Test
  void acceptsRoutesThatGiveTheirChannelsWhatTheyNeed() {
    String routes =
        String.join(
            ", ",
            route(null, filter("channel: sms")),
            route("twice", filter("channel: sms")),
            route("twice", "WindowLimit=9/1s"),
            route("paced", filter("channel: paced, maxWait: 1S, Priority: LOW, dry_run: on")),
            route("capped", filter("channel: capped, recipients: [ 'json:to', 'path:to' ]")),
            route("bean", filter("channel: by-bean, max-wait: 0, when-redis-fails: 5/s")));
    Contexts.gateway(yaml(routes))
        .withBean("caller", KeyResolver.class, () -> exchange -> Mono.just("someone"))
        .run(context ->
            assertThat(context.getBean(RouteLocator.class).getRoutes().collectList().block())
                .hasSize(6));
  }

  @Test
  void addsNothingThatTheStockLimiterWouldPickUp() {
    Contexts.gateway(yaml(route("app", "WindowLimit=9/1s")))
        .run(context -> {
          assertThat(context.getBeanNamesForType(KeyResolver.class))
              .containsExactly("principalNameKeyResolver");
          assertThat(context.getBeanNamesForType(RateLimiter.class))
              .containsExactly("redisRateLimiter");
        });
  }

  @Test
  void doesNotTakeATypingSlipForOff() {
    Contexts.gateway("window-limit.enabled: ture")
        .run(context ->
            assertThat(Contexts.advice(context.getStartupFailure()))
                .contains("window-limit.enabled is 'ture'"));
  }

  @Test
  void addsTheLimiterButNoFilterToAnApplicationWhoseGatewayIsOff() {
    Contexts.gateway(
            "spring.cloud.gateway.server.webflux: { enabled: false, redis.enabled: false }")
        .run(context ->
            assertThat(context)
                .hasSingleBean(WindowLimiter.class)
                .hasSingleBean(NamedChannels.class)
                .doesNotHaveBean(WindowLimitGatewayFilterFactory.class)
                .doesNotHaveBean(ConfigurationGuard.class));
  }

  private static void assertRefused(String routes, String problem, String remedy) {
    Contexts.gateway(yaml(routes))
        .run(context ->
            assertThat(Contexts.advice(context.getStartupFailure())).contains(problem, remedy));
  }

  private static String yaml(String routes) {
    return CHANNELS + ROUTES + ": [ " + routes + " ]";
  }

  private static String route(String id, String filters) {
    return "{ %s uri: 'no://op', predicates: [ 'Path=/send/{to}' ], filters: [ %s ] }"
        .formatted(id == null ? "" : "id: " + id + ",", filters);
  }

  private static String filter(String arguments) {
    return "{ name: WindowLimit, args: { " + arguments + " } }";
  }
}
