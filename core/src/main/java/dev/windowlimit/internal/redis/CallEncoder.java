package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Writes one call as the script's keys and arguments. docs/formats.md has the layouts. */
final class CallEncoder {

  final Call call;
  final Memory memory;

  /** The rules that the call uses, the shared ones first. */
  final Numbering<Rule> rules = new Numbering<>(8);

  final Histories histories;
  private final ChannelRules channel;
  private final Bytes corrections = new Bytes(0);
  private final Bytes asks;
  private final List<Histories.Run> askedRuns = new ArrayList<>();

  CallEncoder(ChannelRules channel, Call call, Memory memory) {
    this.channel = channel;
    this.call = call;
    this.memory = memory;
    channel.shared().forEach(rules::of);
    int windows = call.report().corrections().size();
    for (Call.Ask ask : call.asks()) {
      windows += ask.windows().size();
    }
    histories = new Histories(channel, rules, windows);
    asks = new Bytes(call.asks().size() * 48);
    writeCorrections(call.report().corrections());
    call.asks().forEach(this::write);
  }

  private void writeCorrections(List<Call.Correction> all) {
    for (int start = 0, end; start < all.size(); start = end) {
      Call.Correction first = all.get(start);
      end = start + 1;
      while (end < all.size()
          && all.get(end).grant() == first.grant()
          && all.get(end).sent() == first.sent()) {
        end++;
      }
      List<PerWindow> alike =
          all.subList(start, end).stream().map(Call.Correction::window).toList();
      for (Histories.Run run : histories.add(alike)) {
        run.writeTo(corrections).number(first.grant()).flag(first.sent());
      }
    }
  }

  private void write(Call.Ask ask) {
    asks.oneByte(ask.priority().rank()).flag(ask.eligible()).flag(ask.waits());
    asks.flag(ask.queued()).flag(ask.watched());
    asks.number(call.issuedAtMicros() - ask.arrivalMicros()).number(ask.messages());
    List<Histories.Run> runs = histories.add(ask.windows());
    asks.count(runs.size());
    if (channel.channel().sharing() != null) {
      asks.fraction(ask.turn()).fraction(ask.claim());
    }
    for (Histories.Run run : runs) {
      run.writeTo(asks);
      askedRuns.add(run);
    }
  }

  /** A call that is {@code whole} also has what the script seldom needs, and has to ask for. */
  ScriptCall encode(KeyNames names, long sequence, long now, Instant wallTime, boolean whole) {
    List<byte[]> keys = new ArrayList<>();
    keys.add(names.state);
    channel.shared().forEach(rule -> keys.add(names.keys.log(rule.limit()).getBytes(UTF_8)));
    byte[] historyText = histories.write(names, keys);
    int oldKeys = whole || memory.readsFirstRelease ? addFirstReleaseKeys(names, keys) : -1;

    Bytes openGrants = new Bytes(call.report().openGrants().size() * Double.BYTES);
    call.report().openGrants().forEach(openGrants::number);
    byte[][] arguments = {
      memory.gatewayId.getBytes(US_ASCII),
      memory.server.getBytes(US_ASCII),
      header(sequence, now).number(oldKeys).raw(memory.memo).toArray(),
      rules(wallTime),
      corrections.toArray(),
      asks.toArray(),
      call.queue() == null ? new byte[0] : SummaryFormat.write(call.queue(), now),
      openGrants.toArray(),
      historyText,
      whole ? copies() : new byte[0]
    };
    return new ScriptCall(keys.toArray(byte[][]::new), arguments);
  }

  @SuppressWarnings("ArrayRecordComponent") // They go to Redis as they are.
  record ScriptCall(byte[][] keys, byte[][] arguments) {}

  private int addFirstReleaseKeys(KeyNames names, List<byte[]> keys) {
    int before = keys.size();
    for (Histories.Run run : askedRuns) {
      for (Rule rule : histories.kinds.get(run.kind())) {
        for (int number = run.from(); number <= run.to(); number++) {
          keys.add(
              names
                  .keys
                  .ofFirstRelease(rule.limit(), histories.numbers.get(number))
                  .getBytes(UTF_8));
        }
      }
    }
    return keys.size() - before;
  }

  private Bytes header(long sequence, long now) {
    Call.Report report = call.report();
    Call.Command command = call.command();
    Call.Replies replies = report.replies();
    return new Bytes(256)
        .number(sequence)
        .number(memory.lastSeenMicros)
        .number(channel.shared().size())
        .number(channel.longestSpanMicros())
        .number(channel.longestPerSpanMicros())
        .number(channel.recoveryMicros())
        .number(Math.max(0, command.pauseUntilMicros() - now))
        .number(command.resume() ? 1 : 0)
        .number(command.reset() ? 1 : 0)
        .amount(report.sent())
        .amount(report.held())
        .amount(report.prefetched())
        .amount(call.wantedPrefetch())
        .number(channel.shortestWindowMicros())
        .number(report.lagMicros())
        .number(replies.count())
        .number(replies.tookMicros())
        .number(replies.fastestMicros())
        .number(channel.channel().maxConcurrent())
        .number(report.open())
        .number(channel.channel().sharing() == null ? 0 : 1);
  }

  private byte[] rules(Instant wallTime) {
    Bytes out = new Bytes(rules.all().size() * 112);
    for (Rule rule : rules.all()) {
      Limit limit = rule.limit();
      out.number(rule.rate().limit()).number(limit.reserve());
      out.number(limit.counts() == Limit.Counts.MESSAGES ? 1 : 2);
      out.number(rule.spanMicros()).number(rule.marginMicros());
      out.number(rule.tickMicros()).number(rule.graceMicros()).fraction(rule.intervalMicros());
      Occupancy.Entry copied = limit.isShared() ? memory.logCopy(rule).peekLast() : null;
      out.number(copied == null ? 0 : copied.timeMicros());
      out.number(copied == null ? 0 : copied.amount());
      for (int period = -1; period <= 2; period++) {
        out.number(rule.periodStartMicros(wallTime, period));
      }
    }
    return out.toArray();
  }

  private byte[] copies() {
    Bytes out = new Bytes(256);
    for (Rule rule : channel.shared()) {
      out.count(memory.logCopy(rule).size() * 2 * Double.BYTES);
      memory.logCopy(rule).forEach(entry -> out.number(entry.timeMicros()).number(entry.amount()));
    }
    return out.toArray();
  }
}
