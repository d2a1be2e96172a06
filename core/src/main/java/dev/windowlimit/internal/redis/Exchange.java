package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The wire format: one call as the script's keys and arguments, and the reading of its reply. */
public final class Exchange {

  private static final int OWN_ENTRY_SIZE = 16;

  private final Session session;
  private final ChannelRules channel;
  private final Call call;
  private final int sharedCount;
  private final List<Rule> rules = new ArrayList<>();
  private final Map<Rule, Integer> ruleNumbers = new HashMap<>();
  private final List<PerWindow> ownWindows = new ArrayList<>();
  private final byte[] corrections;
  private final byte[] ruleText;
  private byte[] asks;
  private @Nullable QueueSummary queue;
  private Call.Command command;

  Exchange(Session session, ChannelRules channel, Call call, Instant now) {
    this.session = session;
    this.channel = channel;
    this.call = call;
    this.sharedCount = channel.shared().size();
    channel.shared().forEach(this::numberOf);
    this.corrections = writeCorrections();
    this.asks = writeAsks();
    this.ruleText = writeRules(now);
    this.queue = call.queue();
    this.command = call.command();
  }

  /** Sends the call, for the first time or again. */
  public CompletionStage<byte[]> send(ScriptRunner runner, long now) {
    Bytes openGrants = new Bytes();
    call.report().openGrants().forEach(openGrants::number);
    byte[][] arguments = {
      session.gatewayId(),
      session.knownServer(),
      session.header(channel, call, command, now),
      ruleText,
      corrections,
      asks,
      queue == null ? new byte[0] : queue.write(now),
      openGrants.toArray()
    };
    return runner.run(session.script(), writeKeys(), arguments);
  }

  /**
   * Notes that Redis did not answer. From now on the call carries only its report, since nobody
   * waits for the rest. If it was carried out all the same, the reply still shows what it granted.
   */
  public void failed() {
    session.failed();
    asks = new byte[0];
    ownWindows.subList(call.report().corrections().size(), ownWindows.size()).clear();
    queue = null;
    command = command.onlyPause();
  }

  private int numberOf(Rule rule) {
    return ruleNumbers.computeIfAbsent(
        rule,
        added -> {
          rules.add(added);
          return rules.size();
        });
  }

  private byte[] writeCorrections() {
    Bytes out = new Bytes();
    for (Call.Correction correction : call.report().corrections()) {
      PerWindow window = correction.window();
      ownWindows.add(window);
      out.count(numberOf(window.rule())).number(correction.grant()).number(window.cost());
      out.flag(correction.sent()).flag(window.isQueueable());
    }
    return out.toArray();
  }

  private byte[] writeAsks() {
    Bytes out = new Bytes();
    for (Call.Ask ask : call.asks()) {
      List<PerWindow> windows = ask.windows();
      ownWindows.addAll(windows);
      int queueable = 0;
      while (queueable < windows.size() && windows.get(queueable).isQueueable()) {
        queueable++;
      }
      int runs = 0;
      for (int start = 0; start < windows.size(); start = endOfRun(windows, start)) {
        runs++;
      }
      out.small(ask.priority().rank()).flag(ask.eligible()).flag(ask.waits());
      out.flag(ask.queued()).flag(ask.watched());
      out.number(call.issuedAt() - ask.arrival()).number(ask.messages());
      out.count(queueable).count(runs);
      int start = 0;
      while (start < windows.size()) {
        PerWindow first = windows.get(start);
        int end = endOfRun(windows, start);
        out.count(numberOf(first.rule())).number(first.cost()).count(end - start);
        start = end;
      }
    }
    return out.toArray();
  }

  private static int endOfRun(List<PerWindow> windows, int start) {
    PerWindow first = windows.get(start);
    int end = start + 1;
    while (end < windows.size()
        && windows.get(end).rule().equals(first.rule())
        && windows.get(end).cost() == first.cost()) {
      end++;
    }
    return end;
  }

  private byte[] writeRules(Instant now) {
    Bytes out = new Bytes();
    for (Rule rule : rules) {
      // A correction can have a rule from before a refresh, which must not cut its key's life
      // short.
      long keptFor = channel.all().contains(rule) ? 0 : channel.longestSpanMicros();
      out.number(rule.rate().limit()).number(rule.limit().reserve());
      out.number(rule.limit().counts() == Limit.Counts.MESSAGES ? 1 : 2);
      out.number(rule.spanMicros()).number(rule.marginMicros()).number(rule.tickMicros());
      out.number(rule.graceMicros()).fraction(rule.intervalMicros());
      out.number(rule.limit().isShared() ? session.copyOf(rule).cursor() : 0).number(keptFor);
      for (int period = -1; period <= 2; period++) {
        out.number(rule.periodStartMicros(now, period));
      }
    }
    return out.toArray();
  }

  private byte[][] writeKeys() {
    byte[][] names = new byte[1 + sharedCount + ownWindows.size()][];
    int next = 0;
    names[next++] = session.keys().state().getBytes(UTF_8);
    for (Rule shared : rules.subList(0, sharedCount)) {
      names[next++] = session.keys().log(shared.limit()).getBytes(UTF_8);
    }
    for (PerWindow window : ownWindows) {
      names[next++] = window.key().getBytes(UTF_8);
    }
    return names;
  }

  /** Reads the reply to the call as it was sent at {@code sentAt}. */
  public Reply read(byte[] reply, long sentAt) {
    ByteBuffer in = ByteBuffer.wrap(reply);
    boolean replayed = in.get() == 1;
    long scriptTime = Bytes.readNumber(in);
    long lag = Bytes.readNumber(in);
    Reply.Silent silent = new Reply.Silent(Reply.readAmount(in), Bytes.readNumber(in));
    Reply.Moment moment = new Reply.Moment(scriptTime, sentAt, lag, silent);
    long freedAt = Bytes.readNumber(in);
    long pausedUntil = moment.toLocal(Bytes.readNumber(in));
    long closedUntil = moment.toLocal(Bytes.readNumber(in));
    // Stock may yet come back, so it rules nothing out.
    Amount inFlight = Reply.readAmount(in).minus(Reply.readAmount(in));
    session.answered(US_ASCII.decode(Bytes.readString(in)).toString(), moment.script());
    ByteBuffer outcome = Bytes.readString(in);

    List<QueueSummary> rivals = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      long writtenAt = moment.toLocal(Bytes.readNumber(in));
      rivals.add(QueueSummary.read(Bytes.readString(in), writtenAt));
    }
    long[] periodEnds = new long[rules.size() + 1];
    List<Occupancy> shared = new ArrayList<>(sharedCount);
    for (int number = 1; number <= rules.size(); number++) {
      periodEnds[number] = Bytes.readNumber(in);
      if (number <= sharedCount) {
        shared.add(readShared(in, rules.get(number - 1), periodEnds[number], moment, inFlight));
      }
    }
    Map<String, Occupancy> own = new HashMap<>();
    while (in.hasRemaining()) {
      PerWindow window = ownWindows.get(in.getInt() - sharedCount - 2);
      long periodEnd = periodEnds[numberOf(window.rule())];
      own.put(window.key(), readOwn(Bytes.readString(in), window.rule(), periodEnd, moment));
    }

    long grant = Bytes.readNumber(outcome);
    Amount stock = Reply.readAmount(outcome);
    Amount prefetchChange = Reply.readAmount(outcome);
    List<Reply.Verdict> verdicts = readVerdicts(outcome, periodEnds, moment);
    Map<Rule, Long> graces = new HashMap<>();
    ruleNumbers.forEach(
        (rule, number) ->
            graces.put(
                rule, replayed ? rule.graceMicros() : rule.graceMicros(grant, periodEnds[number])));
    return new Reply(
        replayed,
        grant,
        graces,
        verdicts,
        stock,
        prefetchChange,
        lag,
        freedAt,
        pausedUntil,
        closedUntil,
        shared,
        own,
        rivals);
  }

  private Occupancy readShared(
      ByteBuffer in, Rule rule, long periodEnd, Reply.Moment moment, Amount inFlight) {
    long paceAt = Bytes.readNumber(in);
    LogCopy copy = session.copyOf(rule);
    copy.update(in);
    Occupancy.Builder occupancy = new Occupancy.Builder(rule, periodEnd, moment, copy.size());
    copy.addTo(occupancy);
    occupancy.inFlight(inFlight.in(rule.limit().counts()));
    return occupancy.build(paceAt);
  }

  private static Occupancy readOwn(ByteBuffer log, Rule rule, long periodEnd, Reply.Moment moment) {
    // Of the header, the total follows from the entries, and compacting is the script's business.
    long paceAt = Bytes.readNumber(log.position(Double.BYTES));
    int entries = log.position(log.position() + Integer.BYTES).remaining() / OWN_ENTRY_SIZE;
    Occupancy.Builder occupancy = new Occupancy.Builder(rule, periodEnd, moment, entries);
    while (log.hasRemaining()) {
      occupancy.logged(Bytes.readNumber(log), Bytes.readNumber(log));
    }
    return occupancy.build(paceAt);
  }

  private List<Reply.Verdict> readVerdicts(ByteBuffer in, long[] periodEnds, Reply.Moment moment) {
    List<Reply.Verdict> verdicts = new ArrayList<>(call.asks().size());
    for (Call.Ask ask : call.asks()) {
      if (!in.hasRemaining() || in.get() == 0) {
        verdicts.add(Reply.Verdict.DENIED);
      } else if (ask.windows().isEmpty()) {
        verdicts.add(Reply.Verdict.GRANTED);
      } else {
        PerWindow tightest = ask.windows().get(in.getInt());
        Rule rule = tightest.rule();
        long used = Bytes.readNumber(in);
        long freeAt = rule.freeAtMicros(Bytes.readNumber(in), periodEnds[numberOf(rule)]);
        verdicts.add(new Reply.Verdict(true, tightest, used, moment.toLocal(freeAt)));
      }
    }
    return verdicts;
  }
}
