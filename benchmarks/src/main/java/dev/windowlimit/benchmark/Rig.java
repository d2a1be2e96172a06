package dev.windowlimit.benchmark;

import dev.windowlimit.testing.Provider;
import dev.windowlimit.testing.TcpProxy;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The processes of a run. Gateways start when they are first needed. */
final class Rig implements AutoCloseable {
  private final Options options;
  private final Settings settings;
  private final Provider provider = Provider.start();
  private final Redis redis = Redis.standalone();
  private final TcpProxy proxy = TcpProxy.to(redis.port());
  private final List<Gateway> started = new ArrayList<>();
  private @Nullable Gateway shared;
  private @Nullable Gateway proxied;

  Rig(Options options, Settings settings) {
    this.options = options;
    this.settings = settings;
    provider.record(false);
  }

  Options options() {
    return options;
  }

  Provider provider() {
    return provider;
  }

  Redis redis() {
    return redis;
  }

  TcpProxy proxy() {
    return proxy;
  }

  /** The gateway that has the routes of all chosen sections. */
  Gateway gateway() {
    if (shared == null) {
      shared = start(settings, redis.setting(), Gateway.Build.CURRENT);
    }
    return shared;
  }

  /** A second one like it, which reaches the same Redis through the proxy. */
  Gateway proxiedGateway() {
    if (proxied == null) {
      proxied = start(settings, Redis.setting(proxy.port()), Gateway.Build.CURRENT);
    }
    return proxied;
  }

  Gateway start(Settings own, String redisSetting, Gateway.Build build) {
    Gateway gateway =
        new Gateway(own, options.jvm(), build, redisSetting, "--provider=" + provider.url());
    started.add(gateway);
    return gateway;
  }

  /** Prints what the gateways have logged since the last call: warnings and errors only. */
  void printLogs() {
    started.forEach(Gateway::printLog);
  }

  @Override
  public void close() {
    started.forEach(Gateway::close);
    proxy.close();
    redis.close();
    provider.close();
  }
}
