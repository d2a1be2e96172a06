package dev.windowlimit.internal.queue;

import dev.windowlimit.internal.cost.CostCalculator;
import dev.windowlimit.internal.cost.Recount;
import dev.windowlimit.internal.cost.RequestCost;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.permit.Decision;
import dev.windowlimit.internal.permit.Permit;
import dev.windowlimit.policy.Demand;
import dev.windowlimit.policy.RefusedException;
import dev.windowlimit.policy.Sender;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A request that could not be decided on its caller's thread. Limiter thread, except to cancel. */
public final class Waiter extends Entrant {

  /** Where a waiter is. Only its queue changes that. */
  enum State {
    /** Not yet looked at, or to be looked at again. */
    NEW,
    /** In no list, while the forecast or Redis decides on it, or while it is read again. */
    CHECKING,
    /** Waits for its caller's window, and holds up nobody outside that. */
    PARKED,
    /** Waits for the shared windows, and its caller's windows keep room for it. */
    IN_LINE,
    /** In line, and in the call that is under way, so its time cannot run out. */
    OFFERED,
    /** Granted, refused, or left by its caller. */
    DONE
  }

  private static final Decision CANCELLED = new Decision() {};

  /** Whether its sender has nearly all of the bytes that it can get. */
  final BooleanSupplier crowded;

  private final Recount recount;
  private final BiConsumer<Waiter, Decision> delivery;

  /** The limiter thread and a caller who leaves race for this. */
  private final AtomicReference<@Nullable Decision> decision = new AtomicReference<>();

  private volatile Demand demand;
  private RequestCost cost;

  // These are the queue's, and the turn is given by its order of service.
  State state = State.NEW;
  long place;
  double turn;
  double turnLength;
  double endOfTurn;
  boolean hasTurn;
  long expiresAtMicros;
  boolean hasWaited;
  List<History> callerKeys = List.of();

  /** Whether the last call that got as far as this waiter was too full for it. */
  boolean passedOver;

  public Waiter(
      Sender sender,
      Demand demand,
      Recount recount,
      RequestCost cost,
      long arrivedAtMicros,
      BooleanSupplier crowded,
      BiConsumer<Waiter, Decision> delivery) {
    super(sender, arrivedAtMicros, cost.windows().size());
    this.demand = demand;
    this.recount = recount;
    this.cost = cost;
    this.crowded = crowded;
    this.delivery = delivery;
  }

  @Override
  protected boolean isGone() {
    return state == State.DONE;
  }

  public long messages() {
    return demand.messages();
  }

  public RequestCost cost() {
    return cost;
  }

  /** Whether it has ever been parked or in line. */
  public boolean hasWaited() {
    return hasWaited;
  }

  /** Throws a {@link RefusedException} if these settings do not take the request as it was read. */
  public void updateCost(CostCalculator calculator) {
    if (!cost.rules().equals(calculator.rules())) {
      cost = calculator.costOf(sender, demand);
    }
  }

  /** Reads the request again, or gives nothing if that would not help. */
  public Mono<Demand> recountUnder(Channel channel) {
    return recount.under(channel).doOnNext(again -> demand = again);
  }

  /** Gives back a permit that is still on its way. Returns whether there was no decision yet. */
  public boolean cancel() {
    Decision made = decision.getAndSet(CANCELLED);
    if (made instanceof Permit permit) {
      permit.abandon();
    }
    return made == null;
  }

  void deliver(Decision made) {
    if (decision.compareAndSet(null, made)) {
      delivery.accept(this, made);
    } else if (made instanceof Permit permit) {
      permit.abandon();
    }
  }
}
