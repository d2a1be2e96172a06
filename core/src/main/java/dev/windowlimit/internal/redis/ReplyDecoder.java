package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.redis.Occupancy.Entry;
import dev.windowlimit.policy.Priority;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the script's reply to one call. docs/formats.md has the layouts. */
final class ReplyDecoder {

  final Reply reply;
  final Occupancy.Moment moment;
  final String server;

  private final ByteBuffer in;
  private final Map<Rule, Long> periodEndsMicros = new HashMap<>();

  /** Also brings the gateway's copies of the shared logs up to date. */
  ReplyDecoder(CallEncoder sent, byte[] bytes, long sentAtMicros) {
    in = ByteBuffer.wrap(bytes);
    boolean replayed = in.get() == 1;
    moment = new Occupancy.Moment(sentAtMicros, number(in), number(in), amount(in), number(in));
    long freedAt = number(in);
    long pausedUntil = moment.toLocal(number(in));
    long closedUntil = moment.toLocal(number(in));
    // Prefetched permits may yet come back, so they rule nothing out.
    Amount inFlight = amount(in).minus(amount(in));
    server = US_ASCII.decode(string(in)).toString();
    ByteBuffer outcome = string(in);
    long grant = number(outcome);
    List<QueueSummary> otherQueues = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      otherQueues.add(summary(moment.toLocal(number(in)), string(in)));
    }
    List<Occupancy> shared = new ArrayList<>();
    Map<Rule, Long> graces = new HashMap<>();
    for (Rule rule : sent.ruleNumbers.keySet()) {
      long periodEnd = number(in);
      periodEndsMicros.put(rule, periodEnd);
      graces.put(rule, replayed ? rule.graceMicros() : rule.graceMicros(grant, periodEnd));
      if (rule.limit().isShared()) {
        shared.add(sharedWindow(rule, periodEnd, sent.logCopies.apply(rule), inFlight));
      }
    }
    Map<String, Occupancy> per = new HashMap<>();
    while (in.hasRemaining()) {
      PerWindow window = sent.perWindows.get(in.getInt() - shared.size() - 2);
      per.put(window.key(), perWindow(window.rule(), string(in)));
    }
    Amount prefetched = amount(outcome);
    Amount prefetchChange = amount(outcome);
    reply =
        new Reply(
            replayed,
            grant,
            graces,
            sent.call.asks().stream().map(ask -> verdict(ask, outcome)).toList(),
            prefetched,
            prefetchChange,
            moment.lagMicros(),
            freedAt,
            pausedUntil,
            closedUntil,
            shared,
            per,
            otherQueues);
  }

  /** The reply has the log's entries from the copy's last one on, which may have grown, or all. */
  private Occupancy sharedWindow(Rule rule, long periodEnd, Deque<Entry> copy, Amount inFlight) {
    long paceAt = number(in);
    long oldest = number(in);
    int count = in.getInt();
    long replacedFrom = count == 0 ? 0 : (long) in.getDouble(in.position());
    while (!copy.isEmpty() && copy.getLast().timeMicros() >= replacedFrom) {
      copy.removeLast();
    }
    while (!copy.isEmpty() && copy.getFirst().timeMicros() < oldest) {
      copy.removeFirst();
    }
    for (int i = 0; i < count; i++) {
      long time = number(in);
      long totalBefore = number(in);
      copy.addLast(new Entry(time, number(in) - totalBefore));
    }
    return new Occupancy(rule, periodEnd, moment, copy, inFlight.in(rule.limit().counts()), paceAt);
  }

  private Occupancy perWindow(Rule rule, ByteBuffer log) {
    // Of the header, the total follows from the entries, and compacting is the script's business.
    long paceAt = number(log.position(Double.BYTES));
    log.position(log.position() + Integer.BYTES);
    List<Entry> entries = new ArrayList<>();
    while (log.hasRemaining()) {
      entries.add(new Entry(number(log), number(log)));
    }
    return new Occupancy(rule, periodEndsMicros.getOrDefault(rule, 0L), moment, entries, 0, paceAt);
  }

  private Reply.Verdict verdict(Call.Ask ask, ByteBuffer outcome) {
    if (!outcome.hasRemaining() || outcome.get() == 0) {
      return Reply.Verdict.DENIED;
    }
    if (ask.windows().isEmpty()) {
      return Reply.Verdict.GRANTED;
    }
    PerWindow tightest = ask.windows().get(outcome.getInt());
    Rule rule = tightest.rule();
    long used = number(outcome);
    long freeAt = rule.freeAtMicros(number(outcome), periodEndsMicros.getOrDefault(rule, 0L));
    return new Reply.Verdict(true, tightest, used, moment.toLocal(freeAt));
  }

  private static QueueSummary summary(long writtenAt, ByteBuffer in) {
    List<QueueSummary.Tier> tiers = new ArrayList<>();
    for (QueueSummary.Mark head : marks(in, Priority.values().length, writtenAt)) {
      List<QueueSummary.Mark> marks = marks(in, in.getInt(), writtenAt);
      tiers.add(new QueueSummary.Tier(head.arrivalMicros(), head.behind(), marks));
    }
    return new QueueSummary(tiers);
  }

  private static List<QueueSummary.Mark> marks(ByteBuffer in, int count, long writtenAt) {
    List<QueueSummary.Mark> marks = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      marks.add(new QueueSummary.Mark(writtenAt - number(in), amount(in)));
    }
    return marks;
  }

  private static Amount amount(ByteBuffer in) {
    return new Amount(number(in), number(in));
  }

  private static long number(ByteBuffer in) {
    return (long) Math.ceil(in.getDouble());
  }

  private static ByteBuffer string(ByteBuffer in) {
    int length = in.getInt();
    ByteBuffer string = in.slice(in.position(), length);
    in.position(in.position() + length);
    return string;
  }
}
