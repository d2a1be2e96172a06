package dev.windowlimit.faults;

import dev.windowlimit.admission.WindowLimiter;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.buffer.ByteBufAllocator;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.StampedLock;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.server.HandlerFunction;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.blockhound.BlockHound;
import reactor.blockhound.BlockingMethod;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The application that the suite runs: a gateway with the starter, and a few controls. */
@EnableAutoConfiguration
class FaultGateway {
  static final String BLOCKED = "BLOCKED:";
  static final String REPORT_BLOCKING = "faults.report-blocking";

  public static void main(String[] arguments) {
    if (Boolean.getBoolean(REPORT_BLOCKING)) {
      installBlockHound();
    }
    SpringApplication.run(FaultGateway.class, arguments);
  }

  private static void installBlockHound() {
    BlockHound.builder()
        .loadIntegrations()
        // The console appender writes on the thread that logs. Changes of state have to be logged.
        .allowBlockingCallsInside("ch.qos.logback.classic.Logger", "callAppenders")
        .allowBlockingCallsInside(FaultGateway.class.getName(), "reportIfOurs")
        .blockingMethodCallback(FaultGateway::reportIfOurs)
        .install();
  }

  /** Reports a blocking call on an event loop if any of this project's code led to it. */
  private static void reportIfOurs(BlockingMethod method) {
    List<StackWalker.StackFrame> stack =
        StackWalker.getInstance().walk(frames -> frames.skip(1).toList());
    List<String> classes = stack.stream().map(StackWalker.StackFrame::getClassName).toList();
    if (classes.stream().anyMatch(name -> name.startsWith("dev.windowlimit."))
        && !isLibraryMutex(classes)) {
      StringBuilder report = new StringBuilder(BLOCKED + " " + method);
      stack.stream().limit(60).forEach(frame -> report.append("\n\tat ").append(frame));
      System.out.println(report);
    }
  }

  /** These libraries guard a few fields with a lock, for which a thread may park a moment. */
  private static boolean isLibraryMutex(List<String> classes) {
    int lock =
        Math.max(
            classes.indexOf(ReentrantLock.class.getName()),
            classes.lastIndexOf(StampedLock.class.getName()));
    String owner = lock < 0 ? "" : classes.get(lock + 1);
    // The load balancer finds its instances' source through a SingletonSupplier, on first use.
    return owner.matches("io\\.(lettuce|github\\.resilience4j)\\..*")
        || owner.equals("org.springframework.util.function.SingletonSupplier");
  }

  @Bean
  KeyResolver oneKeyForTheStockLimiter() {
    return exchange -> Mono.just("all");
  }

  @Bean
  RouterFunction<ServerResponse> controls(ContextRefresher refresher, MeterRegistry meters) {
    return RouterFunctions.route()
        .POST("/control/clock", offLoop(System::currentTimeMillis))
        .POST("/control/heap", offLoop(FaultGateway::heapAfterCollection))
        .POST("/control/refresh", offLoop(refresher::refresh))
        .POST("/control/losses/true", offLoop(() -> losses(meters, "true")))
        .POST("/control/losses/false", offLoop(() -> losses(meters, "false")))
        .POST("/control/leak", offLoop(() -> ByteBufAllocator.DEFAULT.buffer().capacity()))
        .POST("/control/block", request -> Mono.fromCallable(FaultGateway::block).flatMap(ok -> ok))
        .build();
  }

  @Bean
  RouterFunction<ServerResponse> sendsThroughTheBean(
      WindowLimiter limiter, @Value("${provider.closing}") String provider) {
    return RouterFunctions.route()
        .POST(
            Route.SLOW_BEAN.path(),
            new BeanSender(limiter, Route.SLOW_BEAN.id(), WebClient.create(provider)))
        .build();
  }

  private static HandlerFunction<ServerResponse> offLoop(Callable<?> action) {
    return request ->
        Mono.fromCallable(action)
            .subscribeOn(Schedulers.boundedElastic())
            .flatMap(result -> ServerResponse.ok().bodyValue(result.toString()));
  }

  private static double losses(MeterRegistry meters, String restorable) {
    return meters.get("window.limit.losses").tag("restorable", restorable).counter().count();
  }

  private static long heapAfterCollection() {
    System.gc();
    long used = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    // Netty reports collected buffers that were never released when it next makes one.
    ByteBufAllocator.DEFAULT.buffer().release();
    return used;
  }

  private static Mono<ServerResponse> block() throws InterruptedException {
    Thread.sleep(1);
    return ServerResponse.ok().build();
  }
}
