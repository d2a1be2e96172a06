-- The windows that all requests of the channel share. A permit in flight is in no log: it counts
-- in its gateway's record, and does not age.

local function loadSharedWindows(call, channel, rules)
  local windows = {}
  for i = 1, call.sharedCount do
    local window = {
      rule = rules[i], key = i + 1, head = false, tail = {}, expired = 0, storedCount = 0,
      replaced = call.reset, used = 0, paceAt = 0,
    }
    if not call.reset then
      -- A log that was written anew may have changed before the end of the gateway's copy.
      readLog(window, channel.rewrittenAt > call.lastSeenAt and 0 or window.rule.cursor)
    end
    windows[i] = window
  end
  return windows
end

local function settleSharedWindows(windows, call, channel, gateways)
  local lastSentAt = channel.lastSentAt
  if call.sent.messages + call.sent.requests + gateways.lapsedAt > 0 then
    channel.lastSentAt = channel.now
  end
  for i = 1, #windows do
    local window, rule = windows[i], windows[i].rule
    local last = window.tail[#window.tail]
    if last and decode(NUMBER, last) > roundUp(rule, channel.now) then
      -- Its times were rounded up for a longer window, as far as the end of a month.
      channel.rewrittenAt = channel.now
      for _, entry in ipairs(takeLog(window)) do
        local stamp, before, after = decode(LOG_ENTRY, entry)
        logSend(window, min(stamp, lastSentAt), after - before)
      end
    end
    logSend(window, gateways.lapsedAt, gateways.lapsed[rule.unit])
    logSend(window, sentAt(rule, call, channel), call.sent[rule.unit])
    local held = call.held[rule.unit] + gateways.othersHeld[rule.unit]
    window.used = held
    if window.head then
      local _, before = decode(LOG_ENTRY, window.head)
      local _, _, after = decode(LOG_ENTRY, window.tail[#window.tail])
      window.used = held + (after - before)
    end
    local pace = rule.intervalMicros > 0 and channel.state['pace:' .. KEYS[window.key]]
    if pace and not call.reset then
      -- Only a slower rate, before a refresh, can have put the next slot later than this.
      local from = held > 0 and channel.now or channel.lastSentAt
      window.paceAt = min(decode(NUMBER, pace), from + window.used * rule.intervalMicros)
    end
  end
end

-- Charges an ask to all of them, unless one has no room.
local function chargeSharedWindows(windows, messagesAhead, requestsAhead, priority, arrival, messages, now)
  for i = 1, #windows do
    local window = windows[i]
    local rule = window.rule
    local ahead = rule.unit == 'messages' and messagesAhead or requestsAhead
    local capacity = priority == 0 and rule.limit or rule.unreserved
    window.cost = rule.unit == 'messages' and messages or 1
    if window.used + ahead + window.cost > capacity
      or rule.intervalMicros > 0 and nextPacedSend(rule, window.paceAt, arrival, ahead, now) > now then
      return false
    end
  end
  for i = 1, #windows do
    local window = windows[i]
    window.used = window.used + window.cost
    if window.rule.intervalMicros > 0 then
      window.paceAt, window.paced = nextPacedSend(window.rule, window.paceAt, arrival, window.cost, now), true
    end
  end
  return true
end

local function writeSharedWindows(windows, state)
  for i = 1, #windows do
    local window = windows[i]
    writeLog(window, state)
    if window.mark then
      redis.call('HSET', KEYS[1], 'inherited:' .. KEYS[window.key], window.mark)
    end
    if window.paced then
      redis.call('HSET', KEYS[1], 'pace:' .. KEYS[window.key], encode(NUMBER, window.paceAt))
    end
  end
end
