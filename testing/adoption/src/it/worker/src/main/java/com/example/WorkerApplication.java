package com.example;

import dev.windowlimit.admission.WindowLimiter;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.task.SimpleAsyncTaskExecutorBuilder;

/**
 * A queue consumer whose queue is its standard input. It takes one job a line, prints {@code Job
 * NUMBER: RESULT} for each, and returns from {@code main} at the end of the input.
 *
 * <ul>
 *   <li>{@code send CHANNEL CALLS MESSAGES_EACH MAX_WAIT} makes the calls at once, each on a thread
 *       of its own, and counts how they ended.
 *   <li>{@code pause CHANNEL DURATION} pauses the channel.
 *   <li>{@code thread} says which kind of thread the calls are made on.
 * </ul>
 */
@SpringBootApplication
public class WorkerApplication implements CommandLineRunner, DisposableBean {
  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final Semaphore idle = new Semaphore(1);
  private final WindowLimiter limiter;
  private final Executor threads;
  private final URI provider;

  WorkerApplication(
      WindowLimiter limiter,
      SimpleAsyncTaskExecutorBuilder threads,
      @Value("${provider}") URI provider) {
    this.limiter = limiter;
    this.threads = threads.build();
    this.provider = provider;
  }

  public static void main(String[] arguments) {
    SpringApplication.run(WorkerApplication.class, arguments);
  }

  @Override
  public void run(String... arguments) throws InterruptedException {
    Scanner jobs = new Scanner(System.in);
    for (int number = 1; jobs.hasNextLine(); number++) {
      String[] job = jobs.nextLine().split(" ");
      idle.acquire();
      try {
        System.out.println("Job " + number + ": " + work(job));
      } finally {
        idle.release();
      }
    }
  }

  /** Finishes the job in hand, so a call that never returned would keep the process alive. */
  @Override
  public void destroy() throws InterruptedException {
    idle.acquire();
    System.out.println("Closed");
  }

  private Object work(String[] job) throws InterruptedException {
    return switch (job[0]) {
      case "send" -> {
        Sender sender = Sender.named("worker").withMaxWait(Duration.parse(job[4]));
        Demand demand = Demand.of(Long.parseLong(job[3]));
        yield atOnce(Integer.parseInt(job[2]), () -> send(job[1], sender, demand));
      }
      case "pause" -> {
        limiter.pause(job[1], Duration.parse(job[2]));
        yield "paused";
      }
      case "thread" -> atOnce(1, () -> Thread.currentThread().isVirtual() ? "virtual" : "platform");
      default -> throw new IllegalArgumentException("Unknown job " + job[0]);
    };
  }

  private String send(String channel, Sender sender, Demand demand) throws Exception {
    Thread caller = Thread.currentThread();
    try {
      return limiter.call(
          channel,
          sender,
          demand,
          () -> Thread.currentThread() == caller ? post(channel, demand) : "on another thread");
    } catch (RefusedException refused) {
      return refused.refusal().reason().name();
    }
  }

  private String post(String channel, Demand demand) throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(provider.resolve("/" + channel))
            .header("X-Messages", Long.toString(demand.messages()))
            .POST(HttpRequest.BodyPublishers.noBody())
            .build();
    return Integer.toString(client.send(request, BodyHandlers.discarding()).statusCode());
  }

  /** Runs the task on that many threads, and returns how often it had each result. */
  private Map<String, Integer> atOnce(int count, Callable<String> task)
      throws InterruptedException {
    Map<String, Integer> results = new ConcurrentSkipListMap<>();
    List<Thread> started = new CopyOnWriteArrayList<>();
    for (int i = 0; i < count; i++) {
      threads.execute(() -> {
        started.add(Thread.currentThread());
        results.merge(resultOf(task), 1, Integer::sum);
      });
    }
    while (started.size() < count || started.stream().anyMatch(WorkerApplication::isBusy)) {
      Thread.sleep(10);
    }
    System.out.println(started.stream().filter(Thread::isAlive).count() + " threads wait");
    for (Thread thread : started) {
      thread.join();
    }
    return results;
  }

  private static String resultOf(Callable<String> task) {
    try {
      return task.call();
    } catch (Exception failure) {
      return failure.toString();
    }
  }

  private static boolean isBusy(Thread thread) {
    Thread.State state = thread.getState();
    return state == Thread.State.RUNNABLE || state == Thread.State.BLOCKED;
  }
}
