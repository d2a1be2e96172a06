package dev.windowlimit.internal.engine;

import dev.windowlimit.internal.cost.Digests;
import dev.windowlimit.internal.model.LimiterClock;
import dev.windowlimit.internal.redis.ScriptRunner;
import reactor.core.scheduler.Scheduler;

/** What all channels of a gateway share. */
record Services(
    ScriptRunner redis,
    String keyPrefix,
    int maxRecipients,
    ByteBudget budget,
    LimiterListener listener,
    LimiterClock clock,
    Scheduler thread,
    Scheduler pool,
    Digests digests,
    OutageLog outages,
    Courtesy courtesy,
    Housekeeping housekeeping) {}
