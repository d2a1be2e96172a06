package dev.windowlimit.benchmark;

import static dev.windowlimit.benchmark.PhoneStore.BATCH;

import dev.windowlimit.benchmark.Gateway.Build;
import dev.windowlimit.benchmark.PhoneStore.Cost;
import dev.windowlimit.benchmark.PhoneStore.Plan;
import dev.windowlimit.benchmark.PhoneStore.Way;
import dev.windowlimit.benchmark.gateway.Contender;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What three caps on each phone cost at the scale of a campaign. */
final class PhoneCaps implements AutoCloseable {
  private static final int LARGEST_BATCH = 10_000;
  private static final int BATCHES_A_TURN = 10;
  private static final List<Integer> SIZES = List.of(10, 100, BATCH, LARGEST_BATCH);

  private final Map<Plan, PhoneStore> stores = new LinkedHashMap<>();
  private final Options options;
  private final Report report;
  private final Plan ours;
  private final Plan tenfold;
  private final Plan firstRelease;
  private final Plan base;
  // Window Limit and its rivals, and those of them that decide a batch in one call.
  private final List<Plan> compared = new ArrayList<>();
  private final List<Plan> batching = new ArrayList<>();

  private record Case(Plan plan, Way way, int size) {}

  private PhoneCaps(Options options, Report report) {
    this.options = options;
    this.report = report;
    int phones = options.phones() / 10;
    ours = new Plan(Contender.OURS, Build.CURRENT, phones);
    tenfold = new Plan(Contender.OURS, Build.CURRENT, options.phones());
    firstRelease = new Plan(Contender.OURS, Build.FIRST_RELEASE, phones);
    base = new Plan(Contender.BASE, Build.CURRENT, phones);
    batching.addAll(options.peers() ? List.of(ours, firstRelease, base) : List.of(ours));
    compared.addAll(batching);
    if (options.peers()) {
      // These make a call for each phone or cap, and would take minutes to store as many.
      Stream.of(Contender.STOCK, Contender.REDISSON, Contender.BUCKET4J)
          .forEach(peer -> compared.add(new Plan(peer, Build.CURRENT, phones / 10)));
    }
  }

  static void run(Rig rig, Report report) {
    try (PhoneCaps section = new PhoneCaps(rig.options(), report)) {
      section.run(rig);
    }
  }

  private void run(Rig rig) {
    compared.forEach(plan -> stores.put(plan, new PhoneStore(rig, plan)));
    stores.put(tenfold, new PhoneStore(rig, tenfold));
    bytes();
    redisTime();
    double jit = warmUp();
    growthWithRecipients();
    growthWithStored();
    // After those, because it stores more phones.
    longestCall();
    stores.values().forEach(PhoneStore::requireHistory);
    largestKey();
    report.note(
        "Rounds: %d. The gateways' JIT compilers were busy for %.0f%% of the warm-up's last pass."
            .formatted(options.rounds(), 100 * jit));
  }

  @Override
  public void close() {
    stores.values().forEach(PhoneStore::close);
  }

  private void bytes() {
    // Uneven steps, which fall at different points between two doublings of a hash table.
    List<Integer> counts =
        IntStream.of(1, 4, 7, 10, 35, 60, 100)
            .mapToObj(percent -> options.phones() / 100 * percent)
            .toList();
    report.table("Redis bytes a phone after one send, by phones stored" + Report.columns(counts));
    for (Plan plan : compared) {
      NavigableMap<Integer, Double> bytes = store(plan).fill(counts);
      if (plan.equals(ours)) {
        store(tenfold).fill(counts).forEach(bytes::putIfAbsent);
        // With fewer phones, the swing of Redis's own buffers would decide the result.
        report.target(
            "Most Redis bytes a phone, three caps, after one send",
            Target.atMost(80),
            Collections.max(bytes.tailMap(ours.phones(), true).values()));
      }
      List<Object> cells = new ArrayList<>(List.of(plan.title()));
      counts.forEach(count -> cells.add(Objects.requireNonNullElse(bytes.get(count), "")));
      report.row(cells.toArray());
    }
  }

  private void redisTime() {
    Results<Plan, Cost> costs =
        rounds(
            compared,
            plan ->
                store(plan)
                    .sendToStored(Way.API, BATCH, batching.contains(plan) ? BATCHES_A_TURN : 1));
    Figure own = costs.of(ours, Cost::redisMicrosAPhone);
    report.table(
        "Batches of 1,000 | Phones stored | Redis CPU, µs a phone | This ÷ Window Limit | ms a batch");
    costs
        .each(Cost::redisMicrosAPhone)
        .forEach((plan, micros) ->
            report.row(
                plan.title(),
                Figure.text(plan.phones()),
                micros,
                plan.equals(ours) ? "" : micros.over(own),
                costs.of(plan, Cost::requestMillis)));
    if (options.peers()) {
      report.target(
          "Redis CPU a phone, three caps ÷ the base algorithm",
          Target.atMost(1.0 / 8),
          own.over(costs.of(base, Cost::redisMicrosAPhone)));
    }
    report.target(
        "Longest script call with 1,000 capped recipients, ms",
        Target.atMost(5),
        costs.of(ours, Cost::longestCallMillis).max());
  }

  /** Storing the phones has warmed the path of large batches, but not HTTP or small requests. */
  private double warmUp() {
    List<PhoneStore> timed = List.of(store(ours), store(tenfold));
    List<Traffic> loops = new ArrayList<>();
    timed.forEach(store -> List.of(10, BATCH).forEach(size -> loops.addAll(store.warmUps(size))));
    return new Rounds(
            options, store(ours).redis(), timed.stream().map(PhoneStore::gateway).toList())
        .warmUp(loops);
  }

  private void growthWithRecipients() {
    // On the largest store, where even this many sends reach no phone twice.
    Results<Case, Cost> costs =
        rounds(
            cases(List.of(tenfold), SIZES),
            each -> send(each, Math.clamp(20_000 / each.size(), 5, 200)));
    report.table("ms a request (growth), by recipients" + Report.columns(SIZES));
    report.target(
        "Time for ten times the recipients, three caps", Target.atMost(11), growthRows(costs));
  }

  private void growthWithStored() {
    List<Plan> plans = List.of(ours, tenfold);
    Results<Case, Cost> costs =
        rounds(cases(plans, List.of(BATCH)), each -> send(each, BATCHES_A_TURN));
    report.table(
        "ms a batch of 1,000 (growth), by phones stored"
            + Report.columns(plans.stream().map(Plan::phones).toList()));
    report.target("Time for ten times the phones stored", Target.atMost(1.5), growthRows(costs));
  }

  /** Adds a row for each way, and returns the steepest step in any. */
  private double growthRows(Results<Case, Cost> costs) {
    double steepest = 0;
    for (Way way : Way.values()) {
      List<Figure> times =
          costs.samples().keySet().stream()
              .filter(each -> each.way() == way)
              .map(each -> costs.of(each, Cost::requestMillis))
              .toList();
      steepest = Math.max(steepest, report.growthRow(way.title, times));
    }
    return steepest;
  }

  private void longestCall() {
    report.table("A batch of 10,000 | Its phones | Longest script call, ms");
    longestCall("with history", plan -> store(plan).sendToStored(Way.API, LARGEST_BATCH, 1));
    longestCall("new", plan -> store(plan).sendToNew(LARGEST_BATCH));
  }

  private void longestCall(String phones, Function<Plan, Cost> send) {
    Results<Plan, Cost> costs = rounds(batching, send);
    costs
        .each(Cost::longestCallMillis)
        .forEach((plan, millis) -> {
          report.check(millis.min() > 0, plan, "no script call in SLOWLOG");
          report.row(plan.title(), phones, millis);
        });
    if (options.peers()) {
      report.target(
          "Longest script call, 10,000 phones, " + phones + " ÷ the first release",
          Target.atMost(0.25),
          costs
              .of(ours, Cost::longestCallMillis)
              .over(costs.of(firstRelease, Cost::longestCallMillis)));
    }
  }

  private void largestKey() {
    // The gateway would take the deleted key for a loss.
    store(tenfold).gateway().close();
    Redis redis = store(tenfold).redis();
    report.table("The largest key, with " + Figure.text(tenfold.phones()) + " phones | Measured");
    report.row("Keys in Redis", Figure.text((Long) redis.server().call("DBSIZE")));
    Redis.KeyCost largest = redis.dumpAndDeleteLargestKey();
    report.row("Bytes of its `DUMP`", largest.dumpBytes());
    report.row("`DUMP`, ms", largest.dumpMillis());
    report.row("`DEL`, ms", largest.deleteMillis());
  }

  /** Interleaved rounds, after one that is not counted. */
  private <K> Results<K, Cost> rounds(Collection<K> cases, Function<K, Cost> measure) {
    var _ = Rounds.interleave(cases, 1, measure);
    return Rounds.interleave(cases, options.rounds(), measure);
  }

  private Cost send(Case each, int requests) {
    return store(each.plan()).sendToStored(each.way(), each.size(), requests);
  }

  private PhoneStore store(Plan plan) {
    return Objects.requireNonNull(stores.get(plan));
  }

  private static List<Case> cases(List<Plan> plans, List<Integer> sizes) {
    List<Case> cases = new ArrayList<>();
    for (Way way : Way.values()) {
      plans.forEach(plan -> sizes.forEach(size -> cases.add(new Case(plan, way, size))));
    }
    return cases;
  }
}
