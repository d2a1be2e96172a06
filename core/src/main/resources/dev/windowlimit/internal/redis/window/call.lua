-- The arguments, and what follows from a rule alone.

local function readCall()
  local HEADER = '>dddddddddddddddddddddddddd'
  local sequence, lastSeenAt, sharedCount, longestSpan, longestPerSpan, recovery, pause, resume, reset,
    sentMessages, sentRequests, heldMessages, heldRequests,
    prefetchedMessages, prefetchedRequests, wantedMessages, wantedRequests,
    shortestWindow, longestLag, replies, took, fastest, mostOpen, open, byTurn,
    firstReleaseKeys, at = decode(HEADER, ARGV[3])
  return {
    field = 'gateway:' .. ARGV[1], knownServer = ARGV[2], memo = sub(ARGV[3], at), rules = ARGV[4],
    corrections = ARGV[5], asks = ARGV[6], queueSummary = ARGV[7], openGrants = ARGV[8],
    histories = ARGV[9], copies = ARGV[10], suppliedTime = ARGV[11],
    sequence = sequence, lastSeenAt = lastSeenAt, sharedCount = sharedCount,
    longestSpanMicros = longestSpan, longestPerSpanMicros = longestPerSpan,
    shortestWindowMicros = shortestWindow, firstReleaseKeys = firstReleaseKeys,
    recoveryMicros = recovery, pauseMicros = pause, resume = resume == 1, reset = reset == 1,
    sent = plus(NONE, sentMessages, sentRequests), held = plus(NONE, heldMessages, heldRequests),
    prefetched = plus(NONE, prefetchedMessages, prefetchedRequests),
    wanted = { messages = wantedMessages, requests = wantedRequests },
    longestLagMicros = longestLag, replies = replies, tookMicros = took, fastestMicros = fastest,
    mostOpen = mostOpen, open = open, byTurn = byTurn == 1,
  }
end

-- The shared limits come first. A send counts while its time is after its rule's cutoff.
local function readRules(call, channel)
  local RULE = '>dddddddddddddd'
  local rules, text, at = {}, call.rules, 1
  while at < #text do
    local limit, reserve, unit, span, margin, tick, grace, interval, cursor, cursorAmount,
      previous, current, following, last, rest = decode(RULE, text, at)
    local cutoff, periodEnd = channel.now - span, 0
    if previous > 0 then
      -- The gateway's clock may be off, so it gives the starts of four periods around its now.
      local starts, ends = current, following
      if channel.wallTime < current then
        starts, ends = previous, current
      elseif channel.wallTime >= following then
        starts, ends = following, last
      end
      cutoff, periodEnd = starts + channel.skew - margin, ends + channel.skew
    end
    at, rules[#rules + 1] = rest, {
      limit = limit, unreserved = limit - reserve, unit = unit == 1 and 'messages' or 'requests',
      spanMicros = span, marginMicros = margin, tickMicros = tick, graceMicros = grace,
      intervalMicros = interval, cursor = cursor, cursorAmount = cursorAmount,
      cutoff = cutoff, periodEnd = periodEnd,
    }
  end
  return rules
end

local function nextPacedSend(rule, paceAt, arrival, amount, now)
  return max(paceAt, arrival, now - CATCH_UP_MICROS) + amount * rule.intervalMicros
end
