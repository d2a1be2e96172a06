-- The arguments, and what follows from a rule alone.

local function readCall()
  local HEADER = '>ddddddddddddddddddddd'
  local sequence, lastSeenAt, sharedCount, longestSpan, recovery, pause, resume, reset,
    sentMessages, sentRequests, heldMessages, heldRequests,
    prefetchedMessages, prefetchedRequests, wantedMessages, wantedRequests,
    shortestWindow, longestLag, replies, took, fastest = decode(HEADER, ARGV[3])
  return {
    field = 'gateway:' .. ARGV[1], knownServer = ARGV[2], rules = ARGV[4], corrections = ARGV[5],
    asks = ARGV[6], queueSummary = ARGV[7], openGrants = ARGV[8], suppliedTime = ARGV[9],
    sequence = sequence, lastSeenAt = lastSeenAt, sharedCount = sharedCount,
    longestSpanMicros = longestSpan, shortestWindowMicros = shortestWindow,
    recoveryMicros = recovery, pauseMicros = pause, resume = resume == 1, reset = reset == 1,
    sent = plus(NONE, sentMessages, sentRequests), held = plus(NONE, heldMessages, heldRequests),
    prefetched = plus(NONE, prefetchedMessages, prefetchedRequests),
    wanted = { messages = wantedMessages, requests = wantedRequests },
    longestLagMicros = longestLag, replies = replies, tookMicros = took, fastestMicros = fastest,
  }
end

-- The shared limits come first. A send counts while its time is after its rule's cutoff.
local function readRules(call, channel)
  local RULE = '>dddddddddddddd'
  local rules, text, at = {}, call.rules, 1
  while at < #text do
    local limit, reserve, unit, span, margin, tick, grace, interval, cursor, keptFor,
      previous, current, following, last, rest = decode(RULE, text, at)
    local cutoff, periodEnd, life = channel.now - span, 0, span + tick
    if previous > 0 then
      -- The gateway's clock may be off, so it gives the starts of four periods around its now.
      local starts, ends = current, following
      if channel.wallTime < current then
        starts, ends = previous, current
      elseif channel.wallTime >= following then
        starts, ends = following, last
      end
      local left = ends - channel.wallTime
      cutoff, periodEnd = starts + channel.skew - margin, ends + channel.skew
      life = left < LINGER_MICROS and left + span or left
    end
    at, rules[#rules + 1] = rest, {
      limit = limit, unreserved = limit - reserve, unit = unit == 1 and 'messages' or 'requests',
      marginMicros = margin, tickMicros = tick, graceMicros = grace, intervalMicros = interval,
      cursor = cursor, cutoff = cutoff, periodEnd = periodEnd,
      lifeMillis = millis(max(life, keptFor) + LINGER_MICROS),
    }
  end
  return rules
end

-- Rounding send times up bounds a log's length. A calendar period needs one entry, but a send
-- within the margin of its end may arrive in either period and counts in both.
local function roundUp(rule, time)
  if rule.periodEnd > 0 and time <= rule.periodEnd - rule.marginMicros then
    return rule.periodEnd - rule.marginMicros
  end
  return ceil(time / rule.tickMicros) * rule.tickMicros
end

local function nextPacedSend(rule, paceAt, arrival, amount, now)
  return max(paceAt, arrival, now - CATCH_UP_MICROS) + amount * rule.intervalMicros
end
