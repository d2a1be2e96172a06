package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.model.Sharing;
import dev.windowlimit.internal.redis.QueueSummary;
import dev.windowlimit.policy.Priority;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.SequencedSet;
import java.util.SortedSet;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Start-time fair queuing. A request's turn comes after its caller's last one, by that one's
 * messages over the caller's weight, but never before the turn that is being served. So a caller
 * that was idle has saved up nothing. Limiter thread.
 *
 * <p>Turns are comparable between gateways, since each takes over the latest that any has served. A
 * caller that waits on several gateways would get a share on each, so its turns here are spread by
 * as much as its whole load exceeds the one here. Its load is what waits, and what it has offered
 * lately.
 */
final class FairOrder implements ServiceOrder {

  /** Callers with smaller loads than these gain little by using several gateways. */
  private static final int MOST_LOADS_TOLD = 32;

  private static final long LOADS_LIFE_MICROS = 50_000;

  private static final double OFFERS_MEMORY_MICROS = 2_000_000;

  /** Of callers with nobody waiting. One that is forgotten gets its next turn a little early. */
  private static final int MOST_REMEMBERED = 10_000;

  private static final class Caller {
    final long id;
    double nextTurn;
    double owed;

    /**
     * Turns in the midst of its backlog that were not served. Its next ones are so much shorter.
     */
    double unused;

    final SequencedSet<Waiter> waiters = new LinkedHashSet<>(2);
    long waiting;
    double offered;
    long offeredAtMicros;

    Caller(long id) {
      this.id = id;
    }

    double offeredAt(long now) {
      return offered * Math.exp(Math.min(0, offeredAtMicros - now) / OFFERS_MEMORY_MICROS);
    }

    /** What waits would alone be unsteady, since a gateway that gets less then also queues less. */
    double loadAt(long now) {
      return waiting + offeredAt(now);
    }
  }

  /** The callers of one priority. */
  private static final class Lane {
    final Map<String, Caller> waiting = new HashMap<>();
    final SequencedMap<String, Caller> idle = new LinkedHashMap<>();
    final Map<Long, Long> elsewhere = new HashMap<>();
    Map<Long, Long> largestLoads = Map.of();
    double served;
  }

  private final Sharing sharing;
  private final ToLongFunction<String> ids;
  private final List<Lane> lanes = Stream.of(Priority.values()).map(_ -> new Lane()).toList();
  private long loadsAtMicros;

  FairOrder(Sharing sharing, ToLongFunction<String> ids) {
    this.sharing = sharing;
    this.ids = ids;
  }

  @Override
  public void came(Waiter waiter) {
    Lane lane = laneOf(waiter);
    String name = waiter.cost().caller();
    Caller caller = lane.waiting.getOrDefault(name, lane.idle.get(name));
    if (caller != null) {
      caller.offered = caller.offeredAt(waiter.arrivedAtMicros) + waiter.cost().messages();
      caller.offeredAtMicros = waiter.arrivedAtMicros;
    }
  }

  @Override
  public double turnFor(Waiter waiter) {
    Lane lane = laneOf(waiter);
    String name = waiter.cost().caller();
    Caller waiting = lane.waiting.get(name);
    if (waiting != null) {
      return Math.max(lane.served, waiting.nextTurn);
    }
    // The turns may have begun again since, and it owes no more than its last request.
    Caller idle = lane.idle.get(name);
    return idle == null
        ? lane.served
        : Math.clamp(idle.nextTurn, lane.served, lane.served + idle.owed);
  }

  @Override
  public void took(Waiter waiter) {
    Lane lane = laneOf(waiter);
    String name = waiter.cost().caller();
    Caller caller =
        lane.waiting.computeIfAbsent(
            name,
            _ -> {
              Caller known = lane.idle.remove(name);
              return known != null ? known : new Caller(ids.applyAsLong(name));
            });
    long messages = waiter.cost().messages();
    caller.waiting += messages;
    caller.waiters.add(waiter);
    double spread =
        1 + lane.elsewhere.getOrDefault(caller.id, 0L) / caller.loadAt(waiter.arrivedAtMicros);
    waiter.turnLength = messages * spread / sharing.weightOf(name);
    double covered = Math.min(caller.unused, waiter.turnLength);
    caller.unused -= covered;
    caller.nextTurn = waiter.turn + (waiter.turnLength - covered);
    waiter.endOfTurn = caller.nextTurn;
  }

  @Override
  public void left(Waiter waiter, boolean served) {
    Lane lane = laneOf(waiter);
    String name = waiter.cost().caller();
    Caller caller = lane.waiting.get(name);
    if (caller == null) {
      return;
    }
    if (served) {
      lane.served = Math.max(lane.served, waiter.turn);
    } else if (waiter.equals(caller.waiters.getLast())) {
      // Going back also passes over any gaps behind it, which were counted as unused before.
      caller.unused += waiter.turnLength - (caller.nextTurn - waiter.turn);
      caller.nextTurn = waiter.turn;
    } else {
      caller.unused += waiter.turnLength;
    }
    caller.waiting -= waiter.cost().messages();
    caller.waiters.remove(waiter);
    if (caller.waiters.isEmpty()) {
      lane.waiting.remove(name);
      caller.unused = 0;
      caller.owed = served ? waiter.endOfTurn - waiter.turn : caller.owed;
      lane.idle.put(name, caller);
      if (lane.idle.size() > MOST_REMEMBERED) {
        lane.idle.pollFirstEntry();
      }
    }
  }

  @Override
  public void learn(List<QueueSummary> others, boolean anyWaitHere) {
    for (int rank = 0; rank < lanes.size(); rank++) {
      Lane lane = lanes.get(rank);
      double servedElsewhere = 0;
      lane.elsewhere.clear();
      for (QueueSummary other : others) {
        if (other.byTurn()) {
          QueueSummary.Turns turns = other.turns().get(rank);
          servedElsewhere = Math.max(servedElsewhere, turns.served());
          turns.loads().forEach((id, messages) -> lane.elsewhere.merge(id, messages, Long::sum));
        }
      }
      // With no queue anywhere, all gateways begin again from zero, and nobody owes anything.
      if (!anyWaitHere && servedElsewhere == 0 && !lane.idle.isEmpty()) {
        lane.idle.clear();
      }
      lane.served = anyWaitHere ? Math.max(lane.served, servedElsewhere) : servedElsewhere;
    }
  }

  @Override
  public List<QueueSummary.Turns> turns(Function<Priority, SortedSet<Waiter>> line, long now) {
    // This looks at every caller that waits, so it is not done for every call.
    if (now >= loadsAtMicros) {
      loadsAtMicros = now + LOADS_LIFE_MICROS;
      lanes.forEach(lane -> lane.largestLoads = largestLoads(lane, now));
    }
    List<QueueSummary.Turns> turns = new ArrayList<>();
    for (Priority priority : Priority.values()) {
      Lane lane = lanes.get(priority.rank());
      double first = line.apply(priority).isEmpty() ? 0 : line.apply(priority).first().turn;
      turns.add(new QueueSummary.Turns(lane.served, first, lane.largestLoads));
    }
    return turns;
  }

  private static Map<Long, Long> largestLoads(Lane lane, long now) {
    return lane.waiting.values().stream()
        .filter(caller -> caller.waiting + caller.offered > 1)
        .sorted(Comparator.comparingDouble(caller -> -caller.offered - caller.waiting))
        .limit(MOST_LOADS_TOLD)
        .collect(
            Collectors.toMap(caller -> caller.id, caller -> (long) caller.loadAt(now), Long::sum));
  }

  private Lane laneOf(Waiter waiter) {
    return lanes.get(waiter.priority().rank());
  }
}
