package dev.windowlimit.faults;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What one or more runs of a fault showed. */
final class Result {
  /** The fullest window of a route. */
  record Window(long messages, int limit) {}

  final List<Window> windows = new ArrayList<>();
  final Map<Integer, Long> statuses = new TreeMap<>();
  final List<Duration> recoveries = new ArrayList<>();
  final List<Duration> uncertainties = new ArrayList<>();

  /** Other figures, by a format with one place for the figure or its range. */
  final Map<String, List<Long>> figures = new TreeMap<>();

  final List<String> failures = new ArrayList<>();
  int runs;
}
