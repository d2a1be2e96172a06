package dev.windowlimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.model.BackOffRule;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.properties.GlobalSettings;
import dev.windowlimit.internal.properties.NamedChannels;
import dev.windowlimit.policy.Rate;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Everything under window-limit. The values 13800138000 and hunter2 must never be quoted. */
class PropertiesTest {

  private static final String SMS = "window-limit.channels.sms.";

  @Test
  void hasTheDocumentedDefaults() {
    read(
        runner("window-limit.channels.sms.limits.second.rate: 200/1s"),
        named -> {
          assertThat(named.running())
              .isEqualTo(
                  new GlobalSettings(
                      true,
                      "window-limit",
                      null,
                      Duration.ofMillis(250),
                      Duration.ofSeconds(10),
                      2 << 20,
                      128 << 20,
                      10_000));
          assertThat(named.latest().get("sms"))
              .isEqualTo(
                  Channel.named(
                      "sms",
                      List.of(Limit.of("second", Rate.parse("200/1s"))),
                      null,
                      List.of(),
                      10_000));
        });
  }

  @ParameterizedTest
  @CsvSource({"other: 1", "window-limit:", "window-limit: {}", "window-limit.channels:"})
  void needsNoSettings(String yaml) {
    read(runner(yaml), named -> assertThat(named.latest()).isEmpty());
  }

  @Test
  void readsYamlAsPeopleWriteIt() {
    String yaml =
        """
        windowLimit:
          keySecret: 20240101
          max_body_size: 512 kb
          channels:
            sms:
              maxQueued: 20,000
              margin: 0
              limits:
                daily:
                  rate: 100,000 / Day
                  zone: asia/shanghai
                  reserve: 5_000
                  counts: REQUESTS
                phone:
                  rate: 5/H
                  per: Recipient
                  phoneRegion: cn
                  overrides:
                    - { match: "138 0013 8000", rate: Unlimited }
                system:
                  rate: 10/s
                  pace: yes
                  per: Header:X-System, ip
                  overrides:
                    - { match: [ billing, "127.0.0.1" ], rate: 1/2s }
              backOff:
                - { status: 429, pause: 1 min }
                - { status: [ 200, 400 ], field: "json:errcode", values: 45011, pause: 0, maxPause: 1H }
                - { field: "json:ok", values: [ false, -1 ], pause: PT2S }
        """;

    read(
        runner(yaml),
        named -> {
          assertThat(named.latest()).isEqualTo(Map.of("sms", cleanChannel()));
          assertThat(named.running().maxBodySize()).isEqualTo(512 * 1024);
          assertThat(named.running().keySecret()).isEqualTo("20240101");
        });
  }

  private static Channel cleanChannel() {
    Duration five = Duration.ofMinutes(5);
    return Channel.named(
        "sms",
        List.of(
            new Limit(
                "daily",
                Rate.parse("100000/1d"),
                Limit.Counts.REQUESTS,
                List.of(),
                Map.of(),
                null,
                ZoneId.of("Asia/Shanghai"),
                5000,
                false),
            new Limit(
                "phone",
                Rate.parse("5/1h"),
                Limit.Counts.MESSAGES,
                List.of("recipient"),
                Map.of(List.of("+8613800138000"), Optional.empty()),
                "CN",
                null,
                0,
                false),
            new Limit(
                "system",
                Rate.parse("10/1s"),
                Limit.Counts.MESSAGES,
                List.of("header:x-system", "ip"),
                Map.of(List.of("billing", "127.0.0.1"), Optional.of(Rate.parse("1/2s"))),
                null,
                null,
                0,
                true)),
        Duration.ZERO,
        List.of(
            new BackOffRule(Set.of(429), null, Set.of(), Duration.ofMinutes(1), five),
            new BackOffRule(
                Set.of(200, 400),
                "json:errcode",
                Set.of("45011"),
                Duration.ZERO,
                Duration.ofHours(1)),
            new BackOffRule(
                Set.of(), "json:ok", Set.of("false", "-1"), Duration.ofSeconds(2), five)),
        20_000);
  }

  @Test
  void takesValuesFromTheEnvironmentAndLeavesItsOtherVariablesAlone() {
    Map<String, Object> variables =
        Map.of(
            "WINDOW_LIMIT_SECRET", "hunter2",
            "WINDOWLIMIT_ANYTHING", "else",
            "WINDOW_LIMIT_KEY_PREFIX", "staging",
            "WINDOWLIMIT_CHANNELS_SMSBULK_LIMITS_SECOND_RATE", "7/1s");
    read(
        runner(
                """
                window-limit.key-secret: ${WINDOW_LIMIT_SECRET}
                window-limit.channels.sms-bulk.limits.second: { rate: 200/1s, reserve: 2 }
                """)
            .withInitializer(context ->
                context
                    .getEnvironment()
                    .getPropertySources()
                    .addFirst(new SystemEnvironmentPropertySource("systemEnvironment", variables))),
        named -> {
          assertThat(named.running().keySecret()).isEqualTo("hunter2");
          assertThat(named.running().keyPrefix()).isEqualTo("staging");
          assertThat(named.latest()).containsOnlyKeys("sms-bulk");
          Limit limit = named.latest().get("sms-bulk").limits().get(0);
          assertThat(limit.rate()).hasToString("7/1s");
          assertThat(limit.reserve()).isEqualTo(2);
        });
  }

  @Test
  void aProfileReplacesAWholeList() {
    read(
        runner(SMS + "limits.a: { rate: 1/s, per: [ ip, principal ] }")
            .withInitializer(Contexts.yaml(SMS + "limits.a.per: [ 'query:app' ]")),
        named ->
            assertThat(named.latest().get("sms").limits().get(0).per())
                .containsExactly("query:app"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          key-secrets: hunter2           | key-secrets is not a known key     | Did you mean 'key-secret'?
          secret: hunter2                | secret is not a known key          | Did you mean 'key-secret'?
          channel.sms.limits.a.rate: 1/s | channel is not a known key         | Did you mean 'channels'?
          key-secret: ${NOT_SET}         | key-secret is a ${...} placeholder | Set the environment variable
          key-secret: sms-${NOT_SET}     | key-secret is a ${...} placeholder | Set the environment variable
          key-secret: [ hunter2 ]        | key-secret has keys under it       | single value
          enabled: flase                 | enabled is 'flase'                 | true or false
          key-prefix: "{app}"            | key-prefix is '{app}'              | no spaces or braces
          key-prefix: ""                 | key-prefix is ''                   | Write a prefix
          redis-timeout: 250             | redis-timeout is '250'             | such as 250ms
          redis-timeout: 0               | redis-timeout is '0'               | from 1ms to 1m
          body-timeout: 2h               | body-timeout is '2h'               | from 1ms to 1h
          max-body-size: 2 megs          | max-body-size is '2 megs'          | such as 512KB
          max-body-size: 2GB             | max-body-size is '2GB'             | from 1B to 1GB
          max-queued-bytes: 1MB          | max-queued-bytes is '1MB'          | at least max-body-size, which is 2MB
          max-recipients: 0              | max-recipients is '0'              | from 1 to
          channels: sms                  | channels is a single value         | Write names under it
          channels: [ { name: sms } ]    | channels.0 has the name '0'        | start with a letter
          channels.sms:                  | channels.sms is empty              | keys from: limits
          channels.sms: {}               | channels.sms is empty              | keys from: limits
          channels.sms.limits: {}        | channels.sms.limits is missing     | Give at least one
          channels.sms.margin: 5ms       | channels.sms.limits is missing     | Give at least one
          channels.sms.rate: 1/s         | channels.sms.rate is not a known   | Use one of: limits
          channels.sms_bulk.margin: 5ms  | channels.sms_bulk has the name     | lower-case letters
          channels.smsBulk.margin: 5ms   | channels.smsBulk has the name      | lower-case letters
          channels.sms/cn.margin: 5ms    | channels.sms/cn has the name       | lower-case letters
          channels.短信.margin: 5ms      | channels.短信 has the name         | lower-case letters
          channels: { a-b.margin: 0, ab.margin: 0 }          | channels.ab differs from 'a-b' | Rename one
          channels.sms.limits.a: { rate: 1/s, per: recipient } | key-secret was not set at start-up, and limit 'a' of channel 'sms' | same long random text
          """)
  void refusesAMistakeAtTheTop(String yaml, String problem, String remedy) {
    assertRefused("window-limit." + yaml, "window-limit." + problem, remedy);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          margin: 10                                      | margin is '10'                  | such as 250ms
          max-queued: many                                | max-queued is 'many'            | whole number
          max-concurrent: 0                               | max-concurrent is '0'           | whole number
          share-by: system                                | share-by is 'system'            | header:NAME
          weights: [ { match: a, weight: 2 } ]            | share-by is missing             | Weights match
          share-by: ip, weights: [ { match: a } ]         | weights[0].weight is missing    | such as 3
          share-by: ip, weights: [ { weight: 2 } ]        | weights[0].match is missing     | value for share-by
          share-by: ip, weights: [ { match: a, weight: 0 } ] | weights[0].weight is '0'     | 0.001 to 1000
          share-by: ip, weights: [ { match: 010, weight: 2 } ] | weights[0].match has a value | in quotes
          limits.perSecond.rate: 1/s                      | limits.perSecond has the name   | lower-case letters
          limits.b: 200/1s                                | limits.b is a single value      | keys from: rate
          back-off: { status: 429, pause: 1s }            | back-off has keys under it      | start each entry with '- '
          back-off: [ 429 ]                               | back-off[0] is a single value   | keys from: status
          "back-off[1]": { status: 429, pause: 1s }       | back-off cannot be read         | no gaps
          back-off: [ { pause: 1s } ]                     | back-off[0].status is missing   | a field with values, or both
          back-off: [ { status: 429 } ]                   | back-off[0].pause is missing    | such as 60s
          back-off: [ { status: 4xx, pause: 1s } ]        | back-off[0].status is '4xx'     | from 200 to 599
          back-off: [ { status: 200, pause: 1s } ]        | back-off[0].status is '200'     | add a field
          back-off: [ { status: 429, pause: 60 } ]        | back-off[0].pause is '60'       | one unit
          back-off: [ { status: 429, pause: 1h } ]        | back-off[0].pause is '1h'       | max-pause, which is 5m
          back-off: [ { values: 1, pause: 1s } ]          | back-off[0].field is missing    | json:errcode
          back-off: [ { field: "json:code", pause: 1s } ] | back-off[0].values is missing   | values of json:code
          back-off: [ { field: "query:a", values: 1 } ]   | back-off[0].field is 'query:a'  | json:PATH or header:NAME
          back-off: [ { field: "json:${NOT_SET}" } ]      | back-off[0].field is 'json:${NOT_SET}' | placeholder with no value
          back-off: [ { field: "json:a", values: "${NOT_SET}", pause: 1s } ] | back-off[0].values is '${NOT_SET}' | Set the property
          back-off: [ { field: "json:a", value: 1 } ]     | back-off[0].value is not a known | Did you mean 'values'?
          """)
  void refusesAMistakeInAChannel(String yaml, String problem, String remedy) {
    assertRefused(
        "window-limit.channels.sms: { limits.a.rate: 1/s, " + yaml + " }", SMS + problem, remedy);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          reserve: 1                                       | rate is missing          | such as 200/1s
          rate: 200                                        | rate is '200'            | n/window
          rate: 1,000/1s                                   | 000/1s is not a known    | not 1,000
          rate: 1/400d                                     | rate is '1/400d'         | from 1ms to 366d
          rate: 1/1month                                   | rate is '1/1month'       | add a zone
          rate: 1/1h, zone: UTC                            | rate is '1/1h'           | must be 1d or 1month
          rate: 1/1d, zone: Beijing                        | zone is 'Beijing'        | Asia/Shanghai
          rate: 1/1d, timezone: UTC                        | timezone is not a known  | Did you mean 'zone'?
          rate: 1/1d, zone: UTC, pace: true                | pace is 'true'           | remove pace or zone
          rate: 10/s, reserve: 11                          | reserve is '11'          | at most 10
          rate: 10/s, reserve: 10%                         | reserve is '10%'         | whole number
          rate: 10/s, reserv: 1                            | reserv is not a known    | Did you mean 'reserve'?
          rate: 1/s, counts: request                       | counts is 'request'      | Did you mean 'requests'?
          rate: 1/s, per: recipients                       | per is 'recipients'      | Did you mean 'recipient'?
          rate: 1/s, per: X-System                         | per is 'X-System'        | header:NAME
          rate: 1/s, per: [ header: X-System ]             | per[0] has keys under it | in quotes
          rate: 1/s, per: [ ip, IP ]                       | per is '[ip, ip]'        | each entry once
          rate: 1/s, per: recipient, pace: true            | pace is 'true'           | never queues
          rate: 1/s, phone-region: CN                      | phone-region is 'CN'     | add per: recipient
          rate: 1/s, per: recipient, phone-region: UK      | phone-region is 'UK'     | GB
          rate: 1/s, per: recipient, phone-region: NO      | phone-region is 'false'  | "NO" in quotes
          rate: 1/s, overrides: [ { match: a, rate: 1/s } ] | per is missing          | Overrides match
          """)
  void refusesAMistakeInALimit(String yaml, String problem, String remedy) {
    assertRefused(SMS + "limits.a: { " + yaml + " }", SMS + "limits.a." + problem, remedy);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          { "13800138000": 9/1d }                       | overrides has keys under it           | start each entry with '- '
          [ { "13800138000": 9/1d } ]                   | overrides[0] has an unknown key       | keys from: match, rate
          [ "13800138000" ]                             | overrides[0] is a single value        | keys from: match, rate
          [ { rate: 9/1d } ]                            | overrides[0].match has 0 values       | each entry of per: [recipient]
          [ { match: [ "13800138000", b ], rate: 9/1d } ] | overrides[0].match has 2 values     | each entry of per: [recipient]
          [ { match: +8613800138000, rate: 9/1d } ]     | overrides[0].match has a value that   | in quotes
          [ { match: [ 13800138000 ], rate: 9/1d } ]    | overrides[0].match has a value that   | in quotes
          [ { match: "${NOT_SET}", rate: 9/1d } ]       | overrides[0].match has an empty value | Give the value
          [ { match: hunter2, rate: 9/1d } ]            | overrides[0].match has a recipient    | dialled in CN
          [ { match: "13800138000" } ]                  | overrides[0].rate is missing          | n/window
          [ { match: "13800138000", rate: 9/1h } ]      | overrides[0].rate is '9/1h'           | must be 1d or 1month
          [ { match: "13800138000", rate: 1/1d } ]      | reserve is '2'                        | overrides[0].rate is 1/1d
          [ { match: "13800138000", rate: 9/1d }, { match: "+86 138-0013-8000", rate: 8/1d } ] | overrides[1].match is the same as that of overrides[0] | Remove one
          """)
  void refusesAMistakeInOverrides(String yaml, String problem, String remedy) {
    assertRefused(
        SMS
            + "limits.a: { rate: 5/1d, zone: UTC, reserve: 2, per: recipient, phone-region: CN,"
            + (" overrides: " + yaml + " }"),
        SMS + "limits.a." + problem,
        remedy);
  }

  @Test
  void refusesMoreCapsThanAHistoryCanTellApart() {
    String caps =
        IntStream.range(0, 16)
            .mapToObj(i -> "c" + i + ": { rate: 1/1m, per: recipient }")
            .collect(Collectors.joining(", "));
    assertRefused(SMS + "limits: { " + caps + " }", SMS + "limits has 16", "can have 15");
  }

  private static void assertRefused(String yaml, String problem, String remedy) {
    runner(yaml)
        .run(context -> {
          assertThat(Contexts.advice(context.getStartupFailure())).contains(problem, remedy);
          StringWriter trace = new StringWriter();
          context.getStartupFailure().printStackTrace(new PrintWriter(trace));
          assertThat(trace.toString()).doesNotContain("13800138000", "hunter2");
        });
  }

  private static void read(ApplicationContextRunner runner, Consumer<NamedChannels> check) {
    runner.run(context -> check.accept(context.getBean(NamedChannels.class)));
  }

  private static ApplicationContextRunner runner(String yaml) {
    return new ApplicationContextRunner()
        .withInitializer(Contexts.yaml(yaml))
        .withBean(NamedChannels.class);
  }
}
