package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Writes one call as the script's keys and arguments. docs/formats.md has the layouts. */
final class CallEncoder {

  private static final int HEADER_BYTES = 168;
  private static final int RULE_BYTES = 112;
  private static final int CORRECTION_BYTES = 22;
  private static final int ASK_BYTES = 29;
  private static final int RUN_BYTES = 16;
  private static final int TIER_OR_MARK_BYTES = 28;

  /** The rules that the call uses, the shared ones first, and their numbers from 1. */
  final Map<Rule, Integer> ruleNumbers = new LinkedHashMap<>();

  /** The per windows of the corrections and then of the asks, in the order of their keys. */
  final List<PerWindow> perWindows = new ArrayList<>();

  final Call call;
  final Function<Rule, Deque<Occupancy.Entry>> logCopies;
  private final ChannelRules channel;
  private final byte[] corrections;
  private final byte[] asks;
  private final byte[] rules;

  CallEncoder(
      ChannelRules channel,
      Call call,
      Function<Rule, Deque<Occupancy.Entry>> logCopies,
      Instant now) {
    this.channel = channel;
    this.call = call;
    this.logCopies = logCopies;
    channel.shared().forEach(this::numberOf);
    corrections = corrections();
    asks = asks();
    rules = rules(now);
  }

  byte[][] keys(Keys keys, boolean onlyReport) {
    int used = onlyReport ? call.report().corrections().size() : perWindows.size();
    List<byte[]> names = new ArrayList<>(1 + channel.shared().size() + used);
    names.add(keys.state().getBytes(UTF_8));
    channel.shared().forEach(rule -> names.add(keys.log(rule.limit()).getBytes(UTF_8)));
    perWindows.subList(0, used).forEach(window -> names.add(window.key().getBytes(UTF_8)));
    return names.toArray(byte[][]::new);
  }

  byte[][] arguments(
      String id, String server, long sequence, long lastSeen, long now, boolean onlyReport) {
    Call.Report report = call.report();
    Call.Command command = onlyReport ? call.command().onlyPause() : call.command();
    ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
    put(header, sequence, lastSeen, channel.shared().size());
    put(header, channel.longestSpanMicros(), channel.recoveryMicros());
    put(header, Math.max(0, command.pauseUntilMicros() - now));
    put(header, flag(command.resume()), flag(command.reset()));
    for (Amount amount :
        List.of(report.sent(), report.held(), report.prefetched(), call.wantedPrefetch())) {
      put(header, amount.messages(), amount.requests());
    }
    Call.Replies replies = report.replies();
    put(header, channel.shortestWindowMicros(), report.lagMicros());
    put(header, replies.count(), replies.tookMicros(), replies.fastestMicros());

    ByteBuffer openGrants = ByteBuffer.allocate(report.openGrants().size() * Double.BYTES);
    report.openGrants().forEach(grant -> put(openGrants, grant));
    return new byte[][] {
      id.getBytes(US_ASCII),
      server.getBytes(US_ASCII),
      header.array(),
      rules,
      corrections,
      onlyReport ? new byte[0] : asks,
      onlyReport || call.queue() == null ? new byte[0] : summary(call.queue().tiers(), now),
      openGrants.array()
    };
  }

  private int numberOf(Rule rule) {
    return ruleNumbers.computeIfAbsent(rule, added -> ruleNumbers.size() + 1);
  }

  private byte[] corrections() {
    ByteBuffer out = ByteBuffer.allocate(call.report().corrections().size() * CORRECTION_BYTES);
    for (Call.Correction correction : call.report().corrections()) {
      PerWindow window = correction.window();
      perWindows.add(window);
      put(out.putInt(numberOf(window.rule())), correction.grant(), window.cost());
      out.put(flag(correction.sent())).put(flag(window.isQueueable()));
    }
    return out.array();
  }

  private byte[] asks() {
    call.asks().forEach(ask -> perWindows.addAll(ask.windows()));
    ByteBuffer out =
        ByteBuffer.allocate(call.asks().size() * ASK_BYTES + perWindows.size() * RUN_BYTES);
    for (Call.Ask ask : call.asks()) {
      List<PerWindow> windows = ask.windows();
      int queueable = 0;
      while (queueable < windows.size() && windows.get(queueable).isQueueable()) {
        queueable++;
      }
      out.put((byte) ask.priority().rank()).put(flag(ask.eligible())).put(flag(ask.waits()));
      out.put(flag(ask.queued())).put(flag(ask.watched()));
      put(out, call.issuedAtMicros() - ask.arrivalMicros(), ask.messages());
      int runCountAt = out.putInt(queueable).position();
      out.putInt(runCountAt, putRuns(out.putInt(0), windows));
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  /** Writes neighbours that share a rule and a cost as one run, and counts the runs. */
  private int putRuns(ByteBuffer out, List<PerWindow> windows) {
    int runs = 0;
    for (int start = 0, end = 1; end <= windows.size(); end++) {
      PerWindow first = windows.get(start);
      if (end == windows.size()
          || !windows.get(end).rule().equals(first.rule())
          || windows.get(end).cost() != first.cost()) {
        put(out.putInt(numberOf(first.rule())), first.cost()).putInt(end - start);
        start = end;
        runs++;
      }
    }
    return runs;
  }

  private byte[] rules(Instant now) {
    ByteBuffer out = ByteBuffer.allocate(ruleNumbers.size() * RULE_BYTES);
    for (Rule rule : ruleNumbers.keySet()) {
      Limit limit = rule.limit();
      put(out, rule.rate().limit(), limit.reserve());
      put(out, limit.counts() == Limit.Counts.MESSAGES ? 1 : 2);
      put(out, rule.spanMicros(), rule.marginMicros(), rule.tickMicros(), rule.graceMicros());
      Occupancy.Entry copied = limit.isShared() ? logCopies.apply(rule).peekLast() : null;
      put(out.putDouble(rule.intervalMicros()), copied == null ? 0 : copied.timeMicros());
      // A correction's rule can be from before a refresh, and must not cut its key's life short.
      put(out, channel.all().contains(rule) ? 0 : channel.longestSpanMicros());
      for (int period = -1; period <= 2; period++) {
        put(out, rule.periodStartMicros(now, period));
      }
    }
    return out.array();
  }

  private static byte[] summary(List<QueueSummary.Tier> tiers, long now) {
    int marks = tiers.stream().mapToInt(tier -> tier.marks().size()).sum();
    ByteBuffer out = ByteBuffer.allocate((tiers.size() + marks) * TIER_OR_MARK_BYTES);
    for (QueueSummary.Tier tier : tiers) {
      put(out, now - tier.oldestMicros(), tier.total().messages(), tier.total().requests());
    }
    for (QueueSummary.Tier tier : tiers) {
      out.putInt(tier.marks().size());
      for (QueueSummary.Mark mark : tier.marks()) {
        Amount behind = mark.behind();
        put(out, now - mark.arrivalMicros(), behind.messages(), behind.requests());
      }
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  /** Writes whole numbers as the doubles that Lua computes with. */
  private static ByteBuffer put(ByteBuffer out, long... numbers) {
    for (long number : numbers) {
      out.putDouble((double) number);
    }
    return out;
  }

  private static byte flag(boolean value) {
    return (byte) (value ? 1 : 0);
  }
}
