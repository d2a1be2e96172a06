package dev.windowlimit.testing;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/** What reached a provider, in the order in which it was read. */
public record Arrivals(List<Arrival> list) {

  public Arrivals where(Predicate<Arrival> condition) {
    return new Arrivals(list.stream().filter(condition).toList());
  }

  /** Those from one time up to another, on the scale of {@link System#nanoTime()}. */
  public Arrivals between(long fromNanos, long toNanos) {
    return where(a -> a.latestNanos() - fromNanos >= 0 && a.latestNanos() - toNanos < 0);
  }

  public long messages() {
    return list.stream().mapToLong(Arrival::messages).sum();
  }

  /**
   * The most messages that certainly arrived within one window. A pause of the provider cannot
   * raise this figure. Without the kernel's times it lowers it, and shows in {@link #uncertainty}.
   */
  public long worstWindow(Duration window) {
    return worstWindow(window, Arrival::earliestNanos, Arrival::latestNanos);
  }

  /** The most messages read within one window: what a provider with this one's pauses counts. */
  public long worstWindowAsRead(Duration window) {
    return worstWindow(window, Arrival::readNanos, Arrival::readNanos);
  }

  private long worstWindow(
      Duration window, ToLongFunction<Arrival> earliest, ToLongFunction<Arrival> latest) {
    // How the count changes as the start of the window slides along.
    Map<Long, Long> changes = new TreeMap<>();
    for (Arrival arrival : list) {
      long enters = latest.applyAsLong(arrival) - window.toNanos();
      long leaves = earliest.applyAsLong(arrival);
      if (enters < leaves) {
        changes.merge(enters, (long) arrival.messages(), Long::sum);
        changes.merge(leaves, (long) -arrival.messages(), Long::sum);
      }
    }
    long worst = 0;
    long held = 0;
    for (long change : changes.values()) {
      held += change;
      worst = Math.max(worst, held);
    }
    return worst;
  }

  /**
   * The share of n a window that was used, under demand that never let up. It is the time that the
   * limit needs for these messages over the time that they took: each is paired with the message n
   * after it, so it does not matter where in a window the run began or ended. NaN for n or fewer.
   */
  public double shareUsed(int n, Duration window) {
    long[] times =
        list.stream()
            .<Long>mapMulti((arrival, each) -> {
              for (int i = 0; i < arrival.messages(); i++) {
                each.accept(arrival.latestNanos());
              }
            })
            .mapToLong(Long::longValue)
            .sorted()
            .toArray();
    double tookNanos = 0;
    for (int i = n; i < times.length; i++) {
      tookNanos += times[i] - times[i - n];
    }
    return Math.max(0, times.length - n) * (double) window.toNanos() / tookNanos;
  }

  /** How closely the arrival times are known, at a quantile such as 0.5 or 0.99. */
  public Duration uncertainty(double quantile) {
    long[] spans =
        list.stream().mapToLong(a -> a.latestNanos() - a.earliestNanos()).sorted().toArray();
    return Duration.ofNanos(spans.length == 0 ? 0 : spans[(int) (quantile * (spans.length - 1))]);
  }

  @Override
  public String toString() {
    return list.size() + " arrivals";
  }
}
