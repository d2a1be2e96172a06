package dev.windowlimit.faults;

import dev.windowlimit.testing.Arrivals;
import dev.windowlimit.testing.Certificate;
import dev.windowlimit.testing.Load;
import dev.windowlimit.testing.Loopback;
import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.RedisServer;
import dev.windowlimit.testing.TcpProxy;
import dev.windowlimit.testing.Waiting;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;
import reactor.netty.http.HttpProtocol;

/** Redis, two gateways and their providers. It serves one fault after another. */
final class Rig implements AutoCloseable {
  private final Path folder = temporaryFolder();
  private final Certificate certificate = Certificate.create(folder);
  private final Provider plain = Provider.start();
  private final Provider closing = Provider.start().closeEachConnection();
  private final Provider secure;
  private final TcpProxy toPlain = TcpProxy.to(plain);
  private final TcpProxy uneven = TcpProxy.to(plain).delay(Rig::unevenDelay, Duration.ofMillis(20));
  private final TcpProxy late = TcpProxy.to(plain).delay(Rig::rareDelay, Duration.ZERO);
  private final TcpProxy toSecure;
  private final Setup setup;
  private final Topology topology;
  private final TcpProxy toRedis;
  private final List<String> settings = new ArrayList<>();
  private final List<Gateway> gateways = new ArrayList<>();
  private final Map<Route, Long> idleFromNanos = new EnumMap<>(Route.class);

  Rig(Setup setup, String... moreSettings) {
    this.setup = setup;
    secure =
        Provider.startTls(
            certificate, setup == Setup.HTTP2 ? HttpProtocol.H2 : HttpProtocol.HTTP11);
    toSecure = TcpProxy.to(secure);
    topology =
        switch (setup) {
          case STANDALONE, ORDINARY_JVM, FAIRNESS, CLOCKS_APART, HTTP2 -> Standalone.open();
          case PASSWORD -> Standalone.withPassword();
          case ACL_OVER_TLS -> Standalone.withAclOverTls(certificate);
          case SENTINEL -> new Sentinel();
          case CLUSTER -> new Cluster();
        };
    toRedis = TcpProxy.to(redis().port());

    settings.addAll(List.of(moreSettings));
    settings.add("provider.direct=" + plain.url());
    settings.add("provider.proxied=http://" + Loopback.HOST + ":" + toPlain.port());
    settings.add("provider.uneven=http://" + Loopback.HOST + ":" + uneven.port());
    settings.add("provider.late=http://" + Loopback.HOST + ":" + late.port());
    settings.add("provider.closing=" + closing.url());
    settings.add("provider.tls=https://" + Loopback.HOST + ":" + toSecure.port());
    settings.add("certificate=" + certificate.pem());
    settings.add("server.http2.enabled=" + (setup == Setup.HTTP2));
    if (setup == Setup.FAIRNESS) {
      settings.add("spring.config.additional-location=classpath:faults/fairness.yml");
    }

    add(topology.settings(), Map.of());
    add(
        setup == Setup.STANDALONE ? Standalone.reach(toRedis.port()) : topology.settings(),
        setup == Setup.CLOCKS_APART ? Tools.fakeTime(Map.of("FAKETIME", "+5")) : Map.of());
    try {
      gateways.forEach(Gateway::warmUp);
      if (setup.runsAtFullSpeed()) {
        compileHotPaths();
      }
    } catch (AssertionError | RuntimeException e) {
      close();
      throw e;
    }
  }

  Gateway first() {
    return gateways.get(0);
  }

  /** On a standalone rig, this one reaches Redis through {@link #toRedis}. */
  Gateway second() {
    return gateways.get(1);
  }

  /**
   * Starts one more gateway, and returns as soon as it listens.
   *
   * @param options for its JVM. They win over the usual ones, among which is {@code -Xmx256m}.
   */
  Gateway newGateway(String... options) {
    return add(topology.settings(), Map.of(), options).awaitStart();
  }

  /** Starts a gateway of the first release, and warms it up. */
  Gateway firstRelease(String... options) {
    gateways.add(Gateway.startFirstRelease(List.of(options), settingsWith(topology.settings())));
    return gateways.getLast().warmUp();
  }

  /** A warm gateway for a fault to end: one that an earlier fault left, or a new one. */
  Gateway spare() {
    Gateway last = gateways.get(gateways.size() - 1);
    return (gateways.size() > 2 && last.process().isAlive() ? last : newGateway()).warmUp();
  }

  /** The two gateways, and any others that are alive or ended in this trial. */
  List<Gateway> gateways() {
    return List.copyOf(gateways);
  }

  /** Forgets the gateways that have ended, and ends all spares but one. */
  void dropSpares() {
    for (int i = gateways.size() - 1; i >= 2; i--) {
      if (i < gateways.size() - 1 || !gateways.get(i).process().isAlive()) {
        gateways.remove(i).process().close();
      }
    }
  }

  Topology topology() {
    return topology;
  }

  RedisServer redis() {
    return topology.primaryOf(Route.QUEUE);
  }

  TcpProxy toRedis() {
    return toRedis;
  }

  Provider providerOf(Route route) {
    return switch (route) {
      case TLS -> secure;
      case SLOW, SLOW_BEAN, CAMPAIGN -> closing;
      default -> plain;
    };
  }

  /** The proxy before the route's provider, if there is one. */
  Optional<TcpProxy> proxyOf(Route route) {
    return Optional.ofNullable(
        switch (route) {
          case PROXIED, OWN_PROXIED, BALANCED -> toPlain;
          case TLS -> toSecure;
          case UNEVEN -> uneven;
          case LATE -> late;
          default -> null;
        });
  }

  Path folder() {
    return folder;
  }

  /** Takes a route's arrivals at the end of a trial. */
  Arrivals takeArrivals(Route route) {
    idleFromNanos.put(route, System.nanoTime() + route.window().plusMillis(50).toNanos());
    return providerOf(route).take(route.path());
  }

  /** Waits until what the last trial sent on the route has left its window. */
  void awaitIdle(Route route) {
    Waiting.sleepUntil(idleFromNanos.getOrDefault(route, System.nanoTime()));
  }

  @Override
  public void close() {
    gateways.forEach(gateway -> gateway.process().close());
    List.of(toRedis, toPlain, uneven, late, toSecure).forEach(TcpProxy::close);
    List.of(plain, closing, secure).forEach(Provider::close);
    topology.close();
    FileSystemUtils.deleteRecursively(folder.toFile());
  }

  private Gateway add(
      List<String> redisSettings, Map<String, String> environment, String... options) {
    gateways.add(Gateway.start(setup, List.of(options), settingsWith(redisSettings), environment));
    return gateways.getLast();
  }

  private List<String> settingsWith(List<String> redisSettings) {
    return Stream.concat(settings.stream(), redisSettings.stream()).toList();
  }

  /** Forwards, refuses and queues until the optimising compiler has had its turn. */
  private void compileHotPaths() {
    for (Route route : List.of(Route.FAST, Route.FAST_QUEUE, Route.FAST)) {
      Load load =
          Load.to(first().url(route), second().url(route))
              .rate(1.5 * route.limit(), Trial.PATIENCE)
              .maxOpen(route.limit())
              .onEnd(call -> {})
              .start();
      Waiting.sleep(Duration.ofSeconds(10));
      load.stop().await();
      takeArrivals(route);
    }
  }

  private static Duration unevenDelay() {
    return Duration.ofMillis(ThreadLocalRandom.current().nextInt(20, 71));
  }

  private static Duration rareDelay() {
    return Duration.ofMillis(ThreadLocalRandom.current().nextInt(100) == 0 ? 200 : 0);
  }

  private static Path temporaryFolder() {
    try {
      return Files.createTempDirectory("window-limit-faults-");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
