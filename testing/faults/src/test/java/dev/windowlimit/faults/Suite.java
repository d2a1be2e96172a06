package dev.windowlimit.faults;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The whole suite, for {@code scripts/faults}. Its arguments are the faults to run, or none. */
final class Suite {
  /** The faults of one group share a rig for each set-up that they need. */
  private static final List<List<Fault>> GROUPS =
      List.of(
          Controls.ALL,
          GatewayFaults.ALL,
          ProviderFaults.ALL,
          FilterFaults.ALL,
          RedisFaults.ALL,
          DeploymentFaults.ALL,
          LossFaults.ALL,
          UpgradeFaults.ALL,
          Shares.ALL,
          Fairness.ALL,
          Bounds.ALL,
          OverloadFaults.ALL,
          Soak.ALL);

  static final List<Fault> CATALOGUE = GROUPS.stream().flatMap(List::stream).toList();

  private static final int RUNS = Integer.getInteger("faults.runs", 5);
  private static final int RUNS_ALONE = Integer.getInteger("faults.runs", 3);
  private static final int RIGS_AT_ONCE = Integer.getInteger("faults.rigs", 3);

  private final Map<Fault, Result> results = new ConcurrentHashMap<>();

  public static void main(String[] names) throws IOException, InterruptedException {
    List<String> known = CATALOGUE.stream().map(Fault::name).toList();
    for (String name : names) {
      if (!known.contains(name)) {
        System.err.println("No fault is called " + name + ". Choose from " + known);
        System.exit(2);
      }
    }
    Suite suite = new Suite();
    suite.run(names.length == 0 ? known : List.of(names));
    System.exit(suite.report() ? 0 : 1);
  }

  private void run(List<String> names) throws InterruptedException {
    List<List<Fault>> shares = new ArrayList<>();
    List<Fault> alone = new ArrayList<>();
    List<Fault> heavy = new ArrayList<>();
    for (List<Fault> group : GROUPS) {
      List<Fault> chosen = group.stream().filter(fault -> names.contains(fault.name())).toList();
      shares.addAll(
          bySetup(
              chosen.stream()
                  .filter(f -> f.part() == Fault.Part.QUICK || f.part() == Fault.Part.FULL)));
      chosen.stream().filter(fault -> fault.part() == Fault.Part.ALONE).forEach(alone::add);
      chosen.stream().filter(fault -> fault.part() == Fault.Part.ONCE).forEach(heavy::add);
    }
    // The soak is light, and runs beside the rest.
    Thread soak = new Thread(() -> runOnOneRig(Soak.ALL, 1));
    if (heavy.removeAll(Soak.ALL)) {
      soak.start();
    }
    ExecutorService rigs = Executors.newFixedThreadPool(RIGS_AT_ONCE);
    shares.sort((a, b) -> b.size() - a.size());
    shares.forEach(share -> rigs.execute(() -> runOnOneRig(share, RUNS)));
    rigs.shutdown();
    rigs.awaitTermination(1, TimeUnit.DAYS);
    soak.join();
    bySetup(alone.stream()).forEach(share -> runOnOneRig(share, RUNS_ALONE));
    // These take all the processor that there is.
    heavy.forEach(fault -> runOnOneRig(List.of(fault), 1));
  }

  private static Collection<List<Fault>> bySetup(Stream<Fault> faults) {
    return faults.collect(groupingBy(Fault::setup, LinkedHashMap::new, toList())).values();
  }

  private void runOnOneRig(List<Fault> faults, int runs) {
    Rig rig = null;
    for (int run = 1; run <= runs; run++) {
      for (Fault fault : faults) {
        Result result = results.computeIfAbsent(fault, any -> new Result());
        try {
          rig = rig == null ? new Rig(fault.setup()) : rig;
          long start = System.nanoTime();
          Trial.run(fault, rig, result);
          long seconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
          System.out.printf("ok     %s, run %d, %d s%n", fault, run, seconds);
        } catch (AssertionError | RuntimeException failure) {
          result.failures.add(failure.toString());
          System.out.printf("FAILED %s, run %d: %s%n", fault, run, failure);
          // The fault may have been left in place. Those that run alone break nothing.
          if (rig != null && fault.part() != Fault.Part.ALONE) {
            rig.close();
            rig = null;
          }
        }
      }
    }
    if (rig != null) {
      rig.close();
    }
  }

  private boolean report() throws IOException {
    List<Fault> run = CATALOGUE.stream().filter(results::containsKey).toList();
    run.forEach(fault -> System.out.println(Table.row(fault, results.get(fault))));
    if (Boolean.getBoolean("faults.write")) {
      Table.write(CATALOGUE, results);
    }
    List<Fault> failed = run.stream().filter(f -> !results.get(f).failures.isEmpty()).toList();
    System.out.println(failed.isEmpty() ? "Every promise held." : "Failed: " + failed);
    return failed.isEmpty();
  }
}
