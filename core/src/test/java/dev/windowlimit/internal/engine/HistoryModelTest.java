package dev.windowlimit.internal.engine;

import static dev.windowlimit.internal.engine.Limits.SYSTEM;
import static dev.windowlimit.internal.engine.Limits.named;
import static dev.windowlimit.internal.engine.World.AT_ONCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Histories that several caps share, that grow long, and whose sends are late or never made. */
class HistoryModelTest {

  /** A send may count for this much longer than its window: margin, grace, tick and a call. */
  private static final double SLACK = 60;

  private static final double TICK = 2;
  private static final double LONGEST_GRACE_AND_LAG = 28;

  /** A grant's part in one window. It ends when it is sent or given back. */
  private static final class Booking {
    int cost;
    double grantedAt;
    double endsAt;
    boolean sent;
  }

  private final Map<List<String>, List<Booking>> windows = new HashMap<>();

  private int sum(Charge charge, double now, double slack) {
    double from = now - charge.rate().window().toMillis() - slack;
    List<Booking> all = windows.getOrDefault(charge.window(), List.of());
    List<Booking> overdue =
        windows.values().stream()
            .flatMap(List::stream)
            .filter(open -> open.grantedAt < from + slack && open.endsAt > now - slack)
            .toList();
    return all.stream()
        .filter(booking ->
            booking.endsAt > (booking.sent ? from : now - slack)
                || (slack > 0 && overdue.stream().anyMatch(open -> mayBeJoined(booking, open))))
        .mapToInt(booking -> booking.cost)
        .sum();
  }

  /** A send that is stored within a tick of any open grant can stay for as long as that does. */
  private static boolean mayBeJoined(Booking booking, Booking open) {
    double after = booking.endsAt - open.grantedAt;
    return booking.sent && after > -TICK && after < LONGEST_GRACE_AND_LAG + TICK;
  }

  private boolean isFull(Charge charge, double now, double slack) {
    return sum(charge, now, slack) + charge.cost() > charge.rate().limit();
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5, 6})
  void noneIsGrantedWithoutRoomAndNoneIsRefusedWithIt(long seed) {
    Random random = new Random(seed * 7919);
    List<Limit> limits =
        List.of(
            named("burst", random.nextInt(8, 30) + "/300ms").per(Limit.RECIPIENT).build(),
            named("requests", random.nextInt(20, 60) + "/2s")
                .per(Limit.RECIPIENT)
                .ofRequests()
                .override("r0", "unlimited")
                .build(),
            named("long", random.nextInt(60, 150) + "/4s")
                .per(Limit.RECIPIENT)
                .override("r1", "30/1s")
                .build(),
            named("system", random.nextInt(150, 300) + "/3s").per(SYSTEM).build());
    World world = new World(limits.toArray(Limit[]::new));
    List<Gateway> gateways = Traffic.gateways(world, 2);
    gateways.forEach(gateway -> {
      gateway.oneWay = 0;
      gateway.sendDelay = Double.NaN;
    });

    for (int i = 0; i < 900; i++) {
      world.runFor(random.nextInt(3) > 0 ? random.nextDouble(0.3) : random.nextDouble(60));
      List<String> recipients =
          IntStream.range(0, random.nextInt(1, 4)).mapToObj(_ -> "r" + random.nextInt(4)).toList();
      Demand demand = Demand.to(recipients).per(SYSTEM, "s" + random.nextInt(2));
      List<Charge> charges = Charge.of(demand, limits);
      double now = world.now();
      Request request = gateways.get(random.nextInt(2)).send(AT_ONCE, demand);
      world.runFor(0.001);

      if (request.permit != null) {
        assertThat(charges).as("request %d", i).noneMatch(charge -> isFull(charge, now, 0));
        finish(world, request, charges, random);
      } else if (request.refusal != null) {
        // A refusal that skips Redis goes by a reading of up to 100 ms ago.
        assertThat(charges).as("request %d", i).anyMatch(c -> isFull(c, now, SLACK + 100));
        namesWhoIsCapped(request.refusal, recipients, charges, now);
      } else {
        request.caller.dispose();
      }
    }
    assertThat(world.requests.stream().filter(Request::wasSent)).hasSizeGreaterThan(200);
    assertThat(world.requests.stream().filter(r -> r.refusal != null)).hasSizeGreaterThan(20);
  }

  private void finish(World world, Request request, List<Charge> charges, Random random) {
    double delay =
        random.nextBoolean() ? 0 : random.nextDouble(random.nextInt(9) == 0 ? 5000 : 200);
    boolean sent = random.nextInt(5) > 0;
    for (Charge charge : charges) {
      Booking booking = new Booking();
      booking.cost = charge.cost();
      booking.grantedAt = world.now();
      booking.endsAt = world.now() + delay;
      booking.sent = sent;
      windows.computeIfAbsent(charge.window(), _ -> new ArrayList<>()).add(booking);
    }
    world.after(delay, sent ? request::goOut : request.permit::abandon);
  }

  private void namesWhoIsCapped(
      Refusal refusal, List<String> to, List<Charge> charges, double now) {
    for (int position = 0; position < to.size(); position++) {
      String recipient = to.get(position);
      List<Charge> own = charges.stream().filter(c -> c.window().contains(recipient)).toList();
      if (refusal.recipients().contains(position)) {
        assertThat(own).anyMatch(charge -> isFull(charge, now, SLACK));
      } else {
        assertThat(own).noneMatch(charge -> isFull(charge, now, 0));
      }
    }
  }

  @Test
  void retryAfterWaitsForAsManySendsAsMustLeave() {
    World world = new World(named("phone", "5/1m").per(Limit.RECIPIENT).build());
    Gateway gateway = world.gateway();
    for (int i = 0; i < 5; i++) {
      gateway.send(AT_ONCE, Demand.to(i == 0 ? List.of("anna", "ben") : List.of("anna")));
      world.runFor(10_000);
    }

    Request three = gateway.send(AT_ONCE, new Demand(6, List.of("ben", "anna"), Map.of()));

    assertThat(three.refusal.recipients()).containsExactly(1);
    assertThat(three.refusal.retryAfter().toMillis()).isBetween(30_000L, 30_300L);
  }

  @Test
  void theQuotaIsThatOfTheFullestRecipientAndCap() {
    World world =
        new World(
            named("minute", "4/1m").per(Limit.RECIPIENT).build(),
            named("day", "6/1d").per(Limit.RECIPIENT).build());
    Gateway gateway = world.gateway();
    gateway.sendMany(4, AT_ONCE, Demand.to(List.of("ben")));
    world.runFor(120_000);
    gateway.send(AT_ONCE, Demand.to(List.of("anna")));

    Request batch = gateway.send(AT_ONCE, Demand.to(List.of("anna", "ben", "carl")));

    assertThat(batch.quota.limit()).isEqualTo("day");
    assertThat(batch.quota.available()).isEqualTo(1);
  }

  @Test
  void aCapLastsNoMoreThanThreeTenthsOfASecondLonger() {
    World world = new World(named("phone", "1/1d").per(Limit.RECIPIENT).build());
    Gateway gateway = world.gateway();
    Demand toAnna = Demand.to(List.of("anna"));
    gateway.send(AT_ONCE, toAnna);

    world.runUntil(86_400_000);
    assertThat(gateway.send(AT_ONCE, toAnna).wasSent()).isFalse();
    world.runUntil(86_400_300);
    assertThat(gateway.send(AT_ONCE, toAnna).wasSent()).isTrue();
  }

  @Test
  void tenThousandRecipientsAreEachChargedOnce() {
    World world = new World(named("phone", "2/1h").per(Limit.RECIPIENT).build());
    Gateway gateway = world.gateway();
    List<String> all = IntStream.range(0, 10_000).mapToObj(i -> "r" + i).toList();
    gateway.send(AT_ONCE, Demand.to(all));
    gateway.send(AT_ONCE, Demand.to(List.of("r0", "r1999", "r2000", "r9999")));

    assertThat(gateway.send(AT_ONCE, Demand.to(all)).refusal.recipients())
        .containsExactly(0, 1999, 2000, 9999);
  }
}
