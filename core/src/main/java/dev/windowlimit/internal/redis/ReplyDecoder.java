package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.redis.Occupancy.Entry;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads the script's reply to one call. docs/formats.md has the layouts. */
final class ReplyDecoder {

  // The fields of a history's entry.
  private static final int TIME_BYTES = 7;
  private static final int LIMITS_BYTES = 2;
  private static final int AMOUNT_BYTES = 5;

  private static final Reply.Verdict GRANTED = new Reply.Granted(null);
  private static final Reply.Verdict DENIED = new Reply.Denied(Set.of(), List.of());

  final Reply reply;

  private final CallEncoder asked;
  private final ByteBuffer in;
  private final Occupancy.Moment moment;
  private final Map<Rule, Long> periodEndsMicros = new HashMap<>();

  static boolean asksForMore(byte[] reply) {
    return reply.length == 1;
  }

  /** Also brings the gateway's memory up to date. A call that was sent again had fewer rules. */
  ReplyDecoder(CallEncoder asked, List<Rule> sentRules, byte[] bytes, long sentAtMicros) {
    this.asked = asked;
    Memory memory = asked.memory;
    in = ByteBuffer.wrap(bytes);
    boolean replayed = in.get() == 1;
    boolean remembers = in.get() == 1;
    boolean readsFirstRelease = in.get() == 1;
    moment = new Occupancy.Moment(sentAtMicros, number(in), number(in), amount(in), number(in));
    long freedAt = number(in);
    long pausedUntil = moment.toLocal(number(in));
    long closedUntil = moment.toLocal(number(in));
    // Prefetched permits may yet come back, so they rule nothing out.
    Amount inFlight = amount(in).minus(amount(in));
    Reply.Slots slots = new Reply.Slots(number(in), number(in));
    String server = US_ASCII.decode(string(in)).toString();
    byte[] memo = new byte[in.getInt()];
    in.get(memo);
    ByteBuffer outcome = string(in);
    long grant = number(outcome);
    List<QueueSummary> otherQueues = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      long writtenAt = moment.toLocal(number(in));
      otherQueues.add(SummaryFormat.read(string(in), writtenAt));
    }
    List<Occupancy> shared = new ArrayList<>();
    Map<Rule, Long> graces = new HashMap<>();
    for (Rule rule : sentRules) {
      long periodEnd = number(in);
      periodEndsMicros.put(rule, periodEnd);
      graces.put(rule, replayed ? rule.graceMicros() : rule.graceMicros(grant, periodEnd));
      if (rule.limit().isShared()) {
        shared.add(sharedWindow(rule, periodEnd, memory.logCopy(rule), inFlight));
      }
    }
    Amount prefetched = amount(outcome);
    Amount prefetchChange = amount(outcome);
    byte losses = outcome.get();
    List<Reply.Verdict> verdicts = new ArrayList<>(asked.call.asks().size());
    asked.call.asks().forEach(ask -> verdicts.add(verdict(ask, outcome)));
    for (int left = in.hasRemaining() ? in.getInt() : 0; left > 0; left--) {
      int index = in.getInt();
      verdicts.set(index, capped(asked.call.asks().get(index)));
    }
    Map<History, Occupancy> callers = new HashMap<>();
    while (in.hasRemaining()) {
      callers.put(asked.histories.numbers.get(in.getInt()), callerWindow());
    }
    reply =
        new Reply(
            replayed,
            grant,
            graces,
            verdicts,
            prefetched,
            prefetchChange,
            moment.lagMicros(),
            freedAt,
            pausedUntil,
            closedUntil,
            shared,
            callers,
            otherQueues,
            slots,
            new Reply.Loss((losses & 1) != 0, (losses & 2) != 0),
            remembers);
    memory.server = server;
    memory.memo = memo;
    memory.lastSeenMicros = grant;
    memory.readsFirstRelease = readsFirstRelease;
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

  private Occupancy callerWindow() {
    Rule rule = asked.rules.get(in.getInt());
    long paceAt = number(in);
    long granted = number(in);
    Deque<Entry> entries = new ArrayDeque<>();
    if (granted > 0) {
      entries.add(new Entry(moment.scriptMicros(), granted));
    }
    for (ByteBuffer newestFirst = string(in); newestFirst.hasRemaining(); ) {
      long time = whole(newestFirst, TIME_BYTES);
      whole(newestFirst, LIMITS_BYTES);
      entries.addFirst(new Entry(time, whole(newestFirst, AMOUNT_BYTES)));
    }
    return new Occupancy(rule, periodEndOf(rule), moment, entries, 0, paceAt);
  }

  private Reply.Denied capped(Call.Ask ask) {
    Set<History> capped = new HashSet<>();
    ByteBuffer marks = string(in);
    for (PerWindow window : ask.windows()) {
      if (marks.get() == 1) {
        capped.add(window.history());
      }
    }
    List<Reply.FullCap> fullCaps = new ArrayList<>();
    for (ByteBuffer caps = string(in); caps.hasRemaining(); ) {
      Rule rule = asked.rules.get(caps.getInt());
      long cost = number(caps);
      long used = number(caps);
      // Only the send whose leaving makes room matters, so it stands for them all.
      List<Entry> all = List.of(new Entry(number(caps), used));
      fullCaps.add(
          new Reply.FullCap(new Occupancy(rule, periodEndOf(rule), moment, all, 0, 0), cost));
    }
    return new Reply.Denied(capped, fullCaps);
  }

  private Reply.Verdict verdict(Call.Ask ask, ByteBuffer outcome) {
    if (!outcome.hasRemaining() || outcome.get() == 0) {
      return DENIED;
    }
    if (ask.windows().isEmpty() || !in.hasRemaining()) {
      return GRANTED;
    }
    long cost = ask.windows().get(in.getInt()).cost();
    Rule rule = asked.rules.get(in.getInt());
    long used = whole(in, AMOUNT_BYTES);
    long freeAt = rule.freeAtMicros(whole(in, TIME_BYTES), periodEndOf(rule));
    return new Reply.Granted(new Reply.Tightest(rule, cost, used, moment.toLocal(freeAt)));
  }

  private long periodEndOf(Rule rule) {
    return periodEndsMicros.getOrDefault(rule, 0L);
  }

  private static Amount amount(ByteBuffer in) {
    return new Amount(number(in), number(in));
  }

  private static long whole(ByteBuffer in, int bytes) {
    long value = 0;
    for (int i = 0; i < bytes; i++) {
      value = value << Byte.SIZE | Byte.toUnsignedInt(in.get());
    }
    return value;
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
