package dev.windowlimit.internal.engine;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.engine.Run.Visit;
import dev.windowlimit.internal.engine.Scenario.LinkChange;
import dev.windowlimit.internal.engine.Scenario.Refresh;
import dev.windowlimit.internal.engine.Scenario.Step;
import dev.windowlimit.internal.engine.World.Gateway;
import dev.windowlimit.internal.engine.World.Link;
import dev.windowlimit.internal.engine.World.Request;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Rate;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/**
 * The guarantees, as checks of a finished {@link Run}. They go by what callers and the provider
 * saw, and their numbers are those of the docs and not the product's constants.
 */
final class Promises {

  private static final double REDIS_TIMEOUT = 250;
  private static final double WAIT_FOR_PREFETCHED = 200;
  private static final double PACE_CATCH_UP = 50;

  /** A send counts this long after it arrived at most: no answer, then an outage and its retry. */
  private static final double LATEST_REPORT = 1100;

  /** A send's part in one window, at the rate under which it was granted. */
  record Entry(Visit visit, Charge charge) {
    double sentAt() {
      return visit.request.sentAt;
    }
  }

  private final Run run;
  private final List<Step> refreshes;
  private final List<Entry> entries = new ArrayList<>();

  Promises(Run run) {
    this.run = run;
    refreshes = run.scenario.steps().stream().filter(s -> s.event() instanceof Refresh).toList();
    run.sends.forEach(send -> chargesOf(send).forEach(c -> entries.add(new Entry(send, c))));
  }

  void checkAll() {
    noSlidingWindowHoldsMoreThanN();
    noCalendarPeriodHoldsMoreThanN();
    pacedSendsAreSpaced();
    everyRequestIsAnsweredOnceAndInTime();
    noMoreAreOpenThanMayBe();
    aCallersRequestsKeepTheirOrder();
    nothingIsLeaked();
  }

  private void noMoreAreOpenThanMayBe() {
    for (Visit send : run.channel.maxConcurrent() == 0 ? List.<Visit>of() : run.sends) {
      double at = send.request.decidedAt;
      assertThat(
              run.sends.stream()
                  .filter(s -> s.request.decidedAt <= at && s.request.sentAt > at)
                  .count())
          .as("open at %s ms", at)
          .isLessThanOrEqualTo(run.channel.maxConcurrent());
    }
  }

  /**
   * Of those that waited, on one gateway and with one priority. It leaves out channels with a limit
   * for callers, where a small request can pass one that is found to lack room only in its turn.
   */
  private void aCallersRequestsKeepTheirOrder() {
    if (!windows(limit -> limit.per().contains(Limits.SYSTEM)).isEmpty()) {
      return;
    }
    run.sends.stream()
        .filter(send -> send.outcomes.contains(LimiterListener.Outcome.DELAYED))
        .collect(
            groupingBy(send ->
                List.of(
                    send.gateway, send.request.sender.priority(), send.request.demand.perValues())))
        .values()
        .forEach(own -> assertThat(own).map(send -> send.request.arrival).isSorted());
  }

  private void noSlidingWindowHoldsMoreThanN() {
    for (List<Entry> window : windows(limit -> limit.zone() == null)) {
      window.sort(Comparator.comparingDouble(Entry::sentAt));
      long length = window.get(0).charge.rate().window().toMillis();
      for (int first = 0, last = 0; last < window.size(); last++) {
        while (window.get(last).sentAt() - window.get(first).sentAt() >= length) {
          first++;
        }
        holdsNoMoreThanN(window.subList(first, last + 1));
      }
    }
  }

  private void noCalendarPeriodHoldsMoreThanN() {
    for (List<Entry> window : windows(limit -> limit.zone() != null)) {
      window.stream().collect(groupingBy(this::periodOf)).values().forEach(this::holdsNoMoreThanN);
    }
  }

  /** The last to be granted had all the others before it, so its n is the one that counts. */
  private void holdsNoMoreThanN(List<Entry> together) {
    Entry last = together.get(0);
    long total = 0;
    for (Entry entry : together) {
      total += entry.charge.cost();
      last = entry.visit.request.decidedAt > last.visit.request.decidedAt ? entry : last;
    }
    assertThat(total)
        .as("%s, with the send at %s ms", last.charge.window(), last.sentAt())
        .isLessThanOrEqualTo(last.charge.rate().limit());
  }

  /** Each message takes up one nth of the window, and a slot that was just missed may be used. */
  private void pacedSendsAreSpaced() {
    for (List<Entry> window : windows(Limit::pace)) {
      window.sort(Comparator.comparingDouble(entry -> entry.visit.grantedAt()));
      double slot = 0;
      Rate rate = window.get(0).charge.rate();
      for (Entry entry : window) {
        double at = entry.visit.grantedAt();
        if (isAmidRefresh(entry.visit.request.decidedAt) || !entry.charge.rate().equals(rate)) {
          rate = entry.charge.rate();
          slot = 0;
        }
        assertThat(at + 0.1).as("the turn in %s", entry.charge.window()).isGreaterThan(slot);
        double interval = (double) rate.window().toMillis() / rate.limit();
        slot = Math.max(slot, at - PACE_CATCH_UP) + entry.charge.cost() * interval;
      }
    }
  }

  private void everyRequestIsAnsweredOnceAndInTime() {
    for (Visit visit : run.visits) {
      Request request = visit.request;
      if (visit.gateway.link == Link.DEAD) {
        continue;
      }
      assertThat(visit.outcomes).as("outcomes of the request at %s ms", request.arrival).hasSize(1);
      assertThat(request.isWaiting()).isEqualTo(visit.hungUp);
      if (!visit.hungUp) {
        // A call that is under way is waited for, and then the request's own.
        double calls = 4 * visit.gateway.oneWay + (metAnOutage(visit) ? REDIS_TIMEOUT : 0);
        assertThat(request.waited())
            .as("the wait of the request at %s ms", request.arrival)
            .isLessThan(
                Math.max(request.sender.maxWait().toMillis(), WAIT_FOR_PREFETCHED) + calls + 1);
      }
    }
  }

  private void nothingIsLeaked() {
    for (Gateway gateway : run.survivors()) {
      int calls = gateway.calls;
      run.world.runFor(1000);
      assertThat(gateway.calls).as("calls of a gateway that holds nothing").isEqualTo(calls);
      var reading = gateway.limiter().status();
      run.world.runFor(2 * gateway.oneWay + 1);
      assertThat(reading).isCompleted();
      ChannelStatus status = reading.join();
      assertThat(status.queuedHere()).isZero();
      assertThat(status.backlog().isZero()).isTrue();
      assertThat(status.open()).isZero();
      for (Limit limit : status.channel().limits()) {
        if (limit.isShared()) {
          isWhatWasSent(limit, status.used().get(limit.name()));
        }
      }
    }
  }

  /** Sliding windows have run empty, and a calendar period has its own sends and no old ones. */
  private void isWhatWasSent(Limit limit, long used) {
    if (limit.zone() == null) {
      assertThat(used).as("left in '%s'", limit.name()).isZero();
      return;
    }
    double midnight = Scenarios.LENGTH / 2.0;
    boolean anyDied = run.survivors().size() < run.gateways.size();
    double end = run.world.now();
    assertThat(used)
        .as("in the new period")
        .isBetween(
            run.world.sentBetween(midnight, end),
            anyDied ? Long.MAX_VALUE : run.world.sentBetween(midnight - LATEST_REPORT, end));
  }

  /** The sends of each window of some limits. */
  Collection<List<Entry>> windows(Predicate<Limit> which) {
    return entries.stream()
        .filter(entry -> which.test(entry.charge.limit()))
        .collect(groupingBy(entry -> entry.charge.window()))
        .values();
  }

  LocalDate periodOf(Entry entry) {
    LocalDate day =
        LocalDate.ofInstant(
            run.scenario.start().plusNanos(Math.round(entry.sentAt() * 1e6)),
            entry.charge.limit().zone());
    return entry.charge.rate().monthly() ? day.withDayOfMonth(1) : day;
  }

  /** While the gateways disagree, a send is held to the windows of both, at the higher n. */
  private List<Charge> chargesOf(Visit send) {
    double at = send.request.decidedAt;
    List<Charge> before = Charge.of(send.request.demand, run.scenario.limits());
    if (refreshes.isEmpty() || at < refreshes.get(0).at()) {
      return before;
    }
    List<Charge> after =
        Charge.of(send.request.demand, ((Refresh) refreshes.get(0).event()).limits());
    if (!isAmidRefresh(at)) {
      return after;
    }
    List<Charge> both = new ArrayList<>();
    for (Charge old : before) {
      after.stream()
          .filter(charge -> charge.window().equals(old.window()))
          .forEach(charge -> both.add(charge.rate().limit() > old.rate().limit() ? charge : old));
    }
    return both;
  }

  /** From when the first gateway has the new limits until the last call under the old is back. */
  private boolean isAmidRefresh(double at) {
    return !refreshes.isEmpty()
        && at >= refreshes.get(0).at()
        && at <= refreshes.get(refreshes.size() - 1).at() + 20;
  }

  private boolean metAnOutage(Visit visit) {
    boolean down = false;
    for (Step step : run.scenario.steps()) {
      if (step.event() instanceof LinkChange change
          && run.gateways.get(step.gateway()).equals(visit.gateway)
          && step.at() <= visit.request.decidedAt) {
        down = change.link() != Link.UP || step.at() > visit.request.arrival - REDIS_TIMEOUT;
      }
    }
    return down;
  }
}
