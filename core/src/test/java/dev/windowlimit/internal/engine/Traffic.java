package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Sender;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;

/** Random arrivals at gateways that are a little way from Redis and from the provider. */
final class Traffic {

  private Traffic() {}

  static List<Gateway> gateways(World world, int count) {
    List<Gateway> gateways = Stream.generate(world::gateway).limit(count).toList();
    for (Gateway gateway : gateways) {
      gateway.oneWay = 0.2;
      gateway.sendDelay = 1;
    }
    return gateways;
  }

  /** The first gateway gets most of the requests. Returns when all have been decided. */
  static void offer(
      World world,
      int gatewayCount,
      double perSecond,
      double millis,
      Function<Random, Demand> demands,
      Sender sender) {
    List<Gateway> gateways = gateways(world, gatewayCount);
    Random random = new Random(7);
    while (world.now() < millis) {
      Gateway gateway = gateways.get(random.nextInt(4) > 0 ? 0 : random.nextInt(gatewayCount));
      gateway.send(sender, demands.apply(random));
      world.runFor(-Math.log(1 - random.nextDouble()) * 1000 / perSecond);
    }
    world.runFor(sender.maxWait().toMillis() + 300);
  }

  /** How closely each single message follows the one that went a whole limit before it. */
  static double shareUsed(World world, int perSecond) {
    double[] times =
        world.requests.stream()
            .filter(Request::wasSent)
            .mapToDouble(r -> r.sentAt)
            .sorted()
            .toArray();
    int windows = times.length / perSecond - 2;
    double spans = 0;
    for (int i = perSecond; i < 2 * perSecond; i++) {
      spans += times[i + windows * perSecond] - times[i];
    }
    return windows * 1000.0 * perSecond / spans;
  }
}
