package dev.windowlimit.benchmark.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.springframework.context.ApplicationContext;
import tools.jackson.databind.json.JsonMapper;

/** Takes the driver's orders, one at a time, on a port and a thread apart from the gateway's. */
public final class Control {
  private final Map<Work, List<Decision>> prepared = new LinkedHashMap<>();
  private final Deque<Callers> running = new ArrayDeque<>();
  private final ApplicationContext beans;
  private final HttpServer server;

  /** The order to start a closed loop. */
  public record Start(Work work, int callers) {}

  Control(ApplicationContext beans) throws IOException {
    int port = beans.getEnvironment().getRequiredProperty("control-port", Integer.class);
    this.beans = beans;
    this.server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
  }

  void listen() {
    on("/once", Work.class, work -> Callers.once(decisions(work), 256));
    // Not kept, since no batch of phones is sent twice.
    on("/in-turn", Work.class, work -> Callers.once(work.decisions(beans), 1));
    on(
        "/start",
        Start.class,
        order -> running.add(new Callers(decisions(order.work()), order.callers())));
    on("/stop", Duration.class, patience -> running.remove().stop(patience));
    on("/heap", String.class, _ -> liveHeapBytes());
    on(
        "/jit",
        String.class,
        _ -> ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
    server.start();
  }

  private List<Decision> decisions(Work work) {
    return prepared.computeIfAbsent(work, key -> key.decisions(beans));
  }

  private static long liveHeapBytes() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private <T> void on(String path, Class<T> type, Function<T, Object> action) {
    JsonMapper json = JsonMapper.shared();
    server.createContext(
        path,
        exchange -> {
          int status = 200;
          byte[] reply;
          try {
            reply =
                json.writeValueAsBytes(
                    action.apply(json.readValue(exchange.getRequestBody(), type)));
          } catch (RuntimeException e) {
            status = 500;
            reply = e.toString().getBytes(UTF_8);
          }
          exchange.sendResponseHeaders(status, reply.length);
          exchange.getResponseBody().write(reply);
          exchange.close();
        });
  }
}
