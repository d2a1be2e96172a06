package dev.windowlimit.internal.redis;

import static dev.windowlimit.internal.model.Timing.LEASE_MICROS;
import static dev.windowlimit.internal.redis.Caller.START_MICROS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.model.Amount;
import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.ChannelRules;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.PerWindow;
import dev.windowlimit.internal.model.Rule;
import dev.windowlimit.internal.model.Store;
import dev.windowlimit.internal.model.Timing;
import dev.windowlimit.policy.Priority;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.testing.RedisServer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The script on a real Redis, at supplied times, with no queue or engine in front of it. */
class ScriptTest {

  private static final long MS = 1000;
  private static final long SECOND = 1000 * MS;
  private static final long MARGIN = 10 * MS;
  private static final long SPAN = SECOND + MARGIN;

  /** How long after its grant a send still counts in a per window of one second. */
  private static final long GRACE = 10 * MS;

  private Keys keys;
  private ChannelRules rules;
  private Rule perRule;

  @Test
  void aSendLeavesASharedWindowExactlyOneSpanAfterItsReport() {
    Caller gateway = channel(shared("10/1s"));
    assertThat(gateway.ask(11).ask(10).ask(1).verdictsAt(0)).containsExactly(false, true, false);
    gateway.sent(10).callAt(100 * MS);

    assertThat(gateway.ask(1).verdictsAt(100 * MS + SPAN - 1)).containsExactly(false);
    assertThat(gateway.ask(10).verdictsAt(100 * MS + SPAN)).containsExactly(true);
  }

  @Test
  void aSendLeavesAPerWindowExactlyOneSpanAndTheGraceAfterItsGrant() {
    Caller gateway = channel(per("2/1s"));
    PerWindow alice = window("alice", 2);
    Reply.Verdict verdict = gateway.ask(2, alice).callAt(0).verdicts().get(0);
    assertThat(verdict)
        .isEqualTo(new Reply.Granted(new Reply.Tightest(perRule, 2, 2, SPAN + GRACE)));

    assertThat(gateway.ask(2, alice).verdictsAt(SPAN + GRACE - 1)).containsExactly(false);
    assertThat(gateway.ask(2, alice).verdictsAt(SPAN + GRACE)).containsExactly(true);
  }

  @Test
  void anAskIsChargedToAllOfItsWindowsOrToNone() {
    Caller gateway = channel(shared("3/1s"), per("1/1s"));
    PerWindow alice = window("alice", 1);
    PerWindow bob = window("bob", 1);
    PerWindow carol = window("carol", 1);
    gateway.ask(1, alice);
    gateway.ask(2, bob, alice); // Alice's window is full.
    gateway.ask(3, bob, carol); // The shared window is.
    gateway.ask(2, bob, carol);

    Reply reply = gateway.callAt(0);

    assertThat(reply.verdicts())
        .extracting(Reply.Verdict::granted)
        .containsExactly(true, false, false, true);
    assertThat(reply.shared().get(0).usedAt(0)).isEqualTo(3);
    assertThat(reply.callers().get(alice.history()).usedAt(0)).isEqualTo(1);
  }

  @Test
  void nobodyPassesAWaiter() {
    Caller gateway = channel(shared("10/1s"));
    gateway.ask(6).ask(Priority.NORMAL, true, 6).ask(1);

    assertThat(gateway.verdictsAt(0)).containsExactly(true, false, false);
  }

  @Test
  void roomIsLeftForAnotherGatewaysWaitersWhileItsSummaryLives() {
    Caller waiting = channel(shared("10/1s"));
    QueueSummary.Tier empty = new QueueSummary.Tier(0, Amount.ZERO, List.of());
    QueueSummary.Mark mark = new QueueSummary.Mark(-5 * MS, Amount.ofRequest(3));
    QueueSummary.Tier high = new QueueSummary.Tier(-9 * MS, new Amount(8, 2), List.of(mark));
    waiting.queue = new QueueSummary(List.of(high, empty, empty), List.of(), Map.of(64L, 30L));
    waiting.callAt(0);
    Caller other = new Caller(keys, rules);

    assertThat(other.callAt(MS).otherQueues()).containsExactly(waiting.queue);
    assertThat(other.ask(3).ask(2).verdictsAt(2 * MS)).containsExactly(false, true);
    assertThat(other.ask(10).verdictsAt(Timing.SUMMARY_LIFE_MICROS)).containsExactly(true);
  }

  @Test
  void aCallThatIsSentAgainGetsTheSameOutcomeAndCountsOnce() {
    Caller gateway = channel(shared("10/1s"), per("4/1s"));
    PerWindow alice = window("alice", 2);
    Reply first = gateway.sent(3).ask(2, alice).ask(6).callAt(0);

    Reply again = gateway.repeatAt(50 * MS);

    assertThat(first.replayed()).isFalse();
    assertThat(again.replayed()).isTrue();
    assertThat(again.grant()).isEqualTo(first.grant());
    assertThat(again.verdicts()).extracting(Reply.Verdict::granted).containsExactly(true, false);
    assertThat(again.shared().get(0).usedAt(50 * MS)).isEqualTo(5);
    assertThat(gateway.ask(2, alice).ask(2, alice).verdictsAt(60 * MS))
        .containsExactly(true, false);
  }

  @Test
  void permitsThatAreNeverReportedCountAsSentWhenTheLeaseEnds() {
    channel(shared("10/1s")).ask(10).callAt(0);
    Caller other = new Caller(keys, rules);

    assertThat(other.ask(1).verdictsAt(LEASE_MICROS - 1)).containsExactly(false);
    assertThat(other.ask(1).verdictsAt(LEASE_MICROS + SPAN - 1)).containsExactly(false);
    assertThat(other.ask(10).verdictsAt(LEASE_MICROS + SPAN)).containsExactly(true);
    assertThat(SuppliedTimeRedis.commands().hkeys(bytes(keys.state())))
        .map(field -> new String(field, UTF_8))
        .filteredOn(field -> field.startsWith("gateway:"))
        .hasSize(1);
  }

  @Test
  void aCorrectionGivesBackAPermitThatWasNotUsed() {
    Caller gateway = channel(per("1/1s"));
    PerWindow alice = window("alice", 1);
    Reply granted = gateway.ask(1, alice).callAt(0);

    Reply corrected = gateway.correct(alice, granted.grant(), false).callAt(MS);

    assertThat(corrected.freedAtMicros()).isNotEqualTo(granted.freedAtMicros());
    assertThat(gateway.ask(1, alice).verdictsAt(2 * MS)).containsExactly(true);
  }

  @Test
  void anOpenGrantDoesNotAgeAndItsLateSendCountsFromItsCorrection() {
    Caller gateway = channel(per("1/1s"));
    PerWindow alice = window("alice", 1);
    long grant = gateway.ask(1, alice).callAt(0).grant();
    gateway.openGrants = List.of(grant);
    assertThat(gateway.ask(1, alice).verdictsAt(3 * SECOND)).containsExactly(false);

    gateway.openGrants = List.of();
    gateway.correct(alice, grant, true).callAt(4 * SECOND);

    assertThat(gateway.ask(1, alice).verdictsAt(4 * SECOND + SPAN - 1)).containsExactly(false);
    assertThat(gateway.ask(1, alice).verdictsAt(4 * SECOND + SPAN)).containsExactly(true);
  }

  @Test
  void aPauseHoldsForAllUntilItsEndOrAResume() {
    Caller gateway = channel(shared("10/1s"));
    Caller other = new Caller(keys, rules);
    gateway.command(false, SECOND, false).callAt(0);
    assertThat(other.command(false, 2 * MS, false).callAt(MS).pausedUntilMicros())
        .isEqualTo(SECOND);
    assertThat(other.ask(1).verdictsAt(SECOND - 1)).containsExactly(false);
    assertThat(other.ask(1).verdictsAt(SECOND)).containsExactly(true);

    gateway.command(false, 9 * SECOND, false).callAt(2 * SECOND);

    assertThat(other.command(true, 0, false).ask(1).verdictsAt(3 * SECOND)).containsExactly(true);
  }

  @Test
  void aResetForgetsTheSendsOfEveryWindow() {
    Caller gateway = channel(shared("1/1h"), per("1/1h"));
    PerWindow alice = window("alice", 1);
    gateway.ask(1, alice).callAt(0);
    assertThat(gateway.sent(1).ask(1, alice).verdictsAt(MS)).containsExactly(false);

    gateway.command(false, 0, true).callAt(2 * MS);

    assertThat(gateway.ask(1, alice).verdictsAt(3 * MS)).containsExactly(true);
  }

  @Test
  void aGatewayMayPrefetchAShareOfTheFreeRoom() {
    Caller gateway = channel(shared("3200/1s"));
    gateway.wanted = new Amount(500, 500);
    assertThat(gateway.callAt(0).prefetched()).isEqualTo(new Amount(100, 500));
    gateway.held = new Amount(100, 500);
    gateway.prefetched = gateway.held;

    Reply fuller = gateway.sent(1600).callAt(MS);

    assertThat(fuller.prefetched().messages()).isEqualTo(50);
    assertThat(fuller.prefetchChange().messages()).isEqualTo(-50);
    assertThat(new Caller(keys, rules).ask(1501).ask(1500).verdictsAt(2 * MS))
        .containsExactly(false, true);
  }

  @Test
  void nothingIsPrefetchedWhileAnAskIsDenied() {
    Caller gateway = channel(shared("3200/1s"));
    gateway.wanted = new Amount(500, 500);

    assertThat(gateway.ask(3201).callAt(0).prefetched()).isEqualTo(Amount.ZERO);
  }

  @Test
  void afterThreeSteadyWindowsASendIsDatedBackByTheFastestReply() {
    Caller gateway = channel(shared("10/1s"));
    gateway.replies = new Call.Replies(1, 200 * MS, 200 * MS);
    for (long time = 0; time < 3 * SECOND; time += 100 * MS) {
      assertThat(gateway.callAt(time).lagMicros()).isZero();
    }

    assertThat(gateway.sent(10).callAt(3 * SECOND).lagMicros()).isEqualTo(200 * MS);

    long free = 3 * SECOND - 200 * MS + SPAN;
    assertThat(gateway.ask(1).verdictsAt(free - 1)).containsExactly(false);
    assertThat(gateway.ask(10).verdictsAt(free)).containsExactly(true);
    assertThat(gateway.callAt(free + 5 * SECOND).lagMicros()).as("after a lull").isZero();
  }

  /** The bytes are laid out here, and not by the script, so that a change to it is noticed. */
  @Test
  void whatTheFirstReleaseStoredStillCounts() {
    Caller gateway = channel(shared("10/1h"), per("3/1h"));
    PerWindow alice = window("alice", 1);
    String server = RedisServer.shared().info("run_id").substring(0, 16);
    long pauseEnd = START_MICROS + 2 * SECOND;
    var redis = SuppliedTimeRedis.commands();
    redis.hset(
        bytes(keys.state()),
        Map.of(
            bytes("channel"), pack(START_MICROS, 0L, pauseEnd, 0L, 0L, server),
            bytes("gateway:old"), pack(7L, START_MICROS, 2L, 1L, 0L, 0L, "", "", "")));
    redis.rpush(
        bytes(keys.log(rules.shared().get(0).limit())),
        pack(START_MICROS - 60 * SECOND, 100L, 101L),
        pack(START_MICROS, 101L, 104L));
    byte[] oldKey = bytes(keys.ofFirstRelease(perRule.limit(), alice.history()));
    redis.set(oldKey, pack(2L, 0L, 16, START_MICROS - SECOND, 2L));

    Reply paused = gateway.callAt(SECOND);
    gateway.ask(1, alice).ask(1, alice).ask(4).ask(3);

    assertThat(paused.pausedUntilMicros()).isEqualTo(2 * SECOND);
    assertThat(paused.shared().get(0).usedAt(SECOND)).isEqualTo(6);
    assertThat(gateway.verdictsAt(2 * SECOND)).containsExactly(true, false, false, true);
    assertThat(redis.get(oldKey)).isEqualTo(pack(2L, 0L, 16, START_MICROS - SECOND, 2L));
    assertThat(redis.hget(bytes(keys.state()), bytes("channel")))
        .isEqualTo(pack(pauseEnd, 0L, pauseEnd, 0L, 0L, server));
  }

  /** Sets up a channel with keys of its own, and returns its first gateway. */
  private Caller channel(Limit... limits) {
    Duration margin = Timing.duration(MARGIN);
    Channel channel = Channel.named("sms", List.of(limits), margin, List.of(), 1);
    keys = new Keys("test-" + UUID.randomUUID(), channel, false);
    List<Rule> all = Stream.of(limits).map(limit -> new Rule(limit, limit.rate(), margin)).toList();
    rules = ChannelRules.of(channel, all);
    perRule = all.getLast();
    return new Caller(keys, rules);
  }

  private PerWindow window(String caller, long cost) {
    History history = new History(Store.of(perRule.limit()), caller.hashCode(), 0);
    return new PerWindow(history, List.of(perRule), cost);
  }

  private static Limit shared(String rate) {
    return Limit.of("all", Rate.parse(rate));
  }

  private static Limit per(String rate) {
    List<String> per = List.of("header:x-caller");
    return new Limit(
        "each", Rate.parse(rate), Limit.Counts.MESSAGES, per, Map.of(), null, null, 0, false);
  }

  /** Writes a long as a number, an int as a count, and text as a string. */
  private static byte[] pack(Object... fields) {
    ByteBuffer out = ByteBuffer.allocate(256);
    for (Object field : fields) {
      if (field instanceof Long number) {
        out.putDouble(number.doubleValue());
      } else if (field instanceof Integer count) {
        out.putInt(count);
      } else {
        out.putInt(field.toString().length()).put(bytes(field.toString()));
      }
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
