package dev.windowlimit.benchmark.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.internal.body.Body;
import dev.windowlimit.internal.body.BodyReader;
import dev.windowlimit.internal.count.Counting;
import dev.windowlimit.internal.count.DemandReader;
import dev.windowlimit.internal.engine.ByteBudget;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Sender;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.ApplicationContext;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.web.server.MockServerWebExchange;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.json.JsonFactory;

/** Describes what the callers inside a gateway do. It travels to the gateway as JSON. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
public sealed interface Work {

  /** The selector that the benchmarks' channels have in their {@code per}. */
  String PER = "header:x-system";

  /** The decisions that callers pick from at random. */
  List<Decision> decisions(ApplicationContext beans);

  /** Single messages through a contender, for each key of the rule. */
  record Contest(Contender contender, Rule rule) implements Work {
    @Override
    public List<Decision> decisions(ApplicationContext beans) {
      return switch (contender) {
        case PLAIN -> List.of(() -> Mono.just(true));
        case OURS -> Sends.to(contender.id(rule)).keys(rule.keys).decisions(beans);
        default -> beans.getBean(Peers.class).decisions(contender, rule);
      };
    }
  }

  /**
   * Sends through {@link WindowLimiter}, in every combination of channel, priority and key.
   *
   * @param keys the distinct values of {@link #PER}; with 1, demands have none
   * @param recipients how many a demand names; with 0, it has only a number of {@code messages}
   */
  record Sends(
      List<String> channels,
      List<Priority> priorities,
      Duration maxWait,
      int keys,
      int firstRecipient,
      int recipients,
      int messages)
      implements Work {

    public static Sends to(String... channels) {
      return new Sends(List.of(channels), List.of(Priority.NORMAL), Duration.ZERO, 1, 0, 0, 1);
    }

    public Sends waiting(Duration wait, Priority... as) {
      return new Sends(channels, List.of(as), wait, keys, firstRecipient, recipients, messages);
    }

    public Sends keys(int count) {
      return new Sends(channels, priorities, maxWait, count, firstRecipient, recipients, messages);
    }

    public Sends recipients(int first, int count) {
      return new Sends(channels, priorities, maxWait, keys, first, count, messages);
    }

    public Sends messages(int count) {
      return new Sends(channels, priorities, maxWait, keys, firstRecipient, recipients, count);
    }

    @Override
    public List<Decision> decisions(ApplicationContext beans) {
      WindowLimiter limiter = beans.getBean(WindowLimiter.class);
      Mono<Boolean> send = Mono.just(true);
      Demand batch =
          recipients == 0
              ? Demand.of(messages)
              : Demand.to(Phones.from(firstRecipient, recipients));
      List<Decision> decisions = new ArrayList<>();
      for (Priority priority : priorities) {
        Sender sender = Sender.named("benchmark").withPriority(priority).withMaxWait(maxWait);
        for (int key = 0; key < keys; key++) {
          Demand demand = keys == 1 ? batch : batch.per(PER, "key-" + key);
          channels.forEach(name -> decisions.add(() -> limiter.send(name, sender, demand, send)));
        }
      }
      return decisions;
    }
  }

  /** Batches of phones through a contender, under every {@link Cap}. */
  record Batches(Contender contender, Phones phones, int size) implements Work {
    public static final String CHANNEL = "capped";

    /** Caps never queue, but a batch may have to wait for the call before it. */
    public static final Duration WAIT = Duration.ofSeconds(10);

    @Override
    public List<Decision> decisions(ApplicationContext beans) {
      return phones.batches(size).stream().map(batch -> decision(beans, batch)).toList();
    }

    private Decision decision(ApplicationContext beans, List<String> batch) {
      if (contender != Contender.OURS) {
        return beans.getBean(Peers.class).batch(contender, batch, phones.pass() == 0);
      }
      WindowLimiter limiter = beans.getBean(WindowLimiter.class);
      Sender sender = Sender.named("benchmark").withMaxWait(WAIT);
      return () -> limiter.send(CHANNEL, sender, Demand.to(batch), Mono.just(true));
    }
  }

  /** Counts the recipients in a JSON body, and keeps them if a recipient cap would need them. */
  record Count(int recipients, boolean keep) implements Work {
    @Override
    public List<Decision> decisions(ApplicationContext beans) {
      int maxBytes = 2 << 20;
      ServerWebExchange exchange =
          MockServerWebExchange.from(
              MockServerHttpRequest.post("/").body(Phones.json(Phones.from(0, recipients))));
      Body body =
          new BodyReader(maxBytes, Duration.ofMinutes(1))
              .read(exchange, new ByteBudget(maxBytes).share(Priority.NORMAL))
              .blockOptional()
              .orElseThrow();
      Counting counting =
          new Counting(
              List.of(SelectorSyntax.parse("json:to")),
              Counting.DEFAULT_SEPARATORS,
              null,
              List.of(),
              null);
      DemandReader reader =
          new DemandReader(
              counting,
              List.of(),
              null,
              name -> beans.getBean(name, KeyResolver.class),
              maxBytes,
              keep ? recipients : 0);
      return List.of(() ->
          reader.read(exchange, body, work -> work).map(found -> found.messages() == recipients));
    }
  }

  /** Steps through the tokens of the same body, and decodes none. */
  record Scan(int recipients) implements Work {
    @Override
    public List<Decision> decisions(ApplicationContext beans) {
      JsonFactory json = new JsonFactory();
      byte[] body = Phones.json(Phones.from(0, recipients)).getBytes(UTF_8);
      return List.of(() -> {
        int tokens = 0;
        try (JsonParser parser = json.createParser(ObjectReadContext.empty(), body)) {
          while (parser.nextToken() != null) {
            tokens++;
          }
        }
        return Mono.just(tokens > recipients);
      });
    }
  }
}
