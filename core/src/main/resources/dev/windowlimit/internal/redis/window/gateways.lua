-- Each gateway's record: its last call, its lease, and the permits that it has in flight.

local GATEWAY, GATEWAY_REST = '>ddddddI4c0I4c0I4c0', '>dB'

-- A call that was carried out before, whose reply was lost, gets the same outcome again, and what
-- it reports counts no second time.
local function recallOutcome(call, channel)
  local record = channel.state[call.field]
  if not record then
    call.forgotten = channel.now < call.lastSeenAt + LEASE_MICROS
    return nil
  end
  local sequence, _, messages, requests, prefetchedMessages, prefetchedRequests, outcome, _, _, at =
    decode(GATEWAY, record)
  call.forgotten = sequence < call.sequence - 1
  if sequence >= call.sequence then
    call.sent, call.held, call.replies, call.reset = NONE, plus(NONE, messages, requests), 0, false
    call.prefetched = plus(NONE, prefetchedMessages, prefetchedRequests)
    call.open = at < #record and decode(GATEWAY_REST, record, at) or 0
    return outcome
  end
end

local function loadGateways(call, channel)
  local now, gateways = channel.now, {
    othersHeld = NONE, othersPrefetched = NONE, othersOpen = 0, queues = {}, openGrants = {},
    silent = NONE, silentUntil = 0, -- held by gateways that may be dead, and their leases' end
    lapsed = NONE, lapsedAt = 0, -- held when a lease ended, and so counted as sent then
    ended = {}, -- what is left of each record whose lease has ended, or false
  }
  if call.openGrants ~= '' then
    gateways.openGrants[1] = { ids = call.openGrants, sentBy = now }
  end
  for field, record in pairs(channel.state) do
    if field ~= call.field and sub(field, 1, 8) == 'gateway:' then
      local sequence, seenAt, messages, requests, prefetchedMessages, prefetchedRequests,
        outcome, openGrants, summary, at = decode(GATEWAY, record)
      local leaseEnd, holding = seenAt + LEASE_MICROS, messages + requests > 0
      if openGrants ~= '' then
        gateways.openGrants[#gateways.openGrants + 1] = { ids = openGrants, sentBy = min(now, leaseEnd) }
      end
      if now < leaseEnd then
        local open, byTurn = 0, 0
        if at < #record then
          open, byTurn = decode(GATEWAY_REST, record, at)
        end
        gateways.othersOpen = gateways.othersOpen + open
        gateways.othersHeld = plus(gateways.othersHeld, messages, requests)
        if holding and now > seenAt + SILENCE_MICROS then
          gateways.silent = plus(gateways.silent, messages, requests)
          gateways.silentUntil = max(gateways.silentUntil, leaseEnd)
        elseif now < seenAt + PREFETCH_HELD_MICROS then
          gateways.othersPrefetched = plus(gateways.othersPrefetched, prefetchedMessages, prefetchedRequests)
        end
        if summary ~= '' and now < seenAt + SUMMARY_LIFE_MICROS then
          gateways.queues[#gateways.queues + 1] = readQueue(summary, seenAt, byTurn == 1)
        end
      else
        if holding then
          gateways.lapsed = plus(gateways.lapsed, messages, requests)
          gateways.lapsedAt = max(gateways.lapsedAt, leaseEnd)
          gateways.ended[field] =
            encode(GATEWAY, sequence, seenAt, 0, 0, 0, 0, #outcome, outcome, #openGrants, openGrants, 0, '')
        end
        if openGrants == '' or now > leaseEnd + call.longestSpanMicros then
          gateways.ended[field] = false
        end
      end
    end
  end
  return gateways
end

local function gatewayRecord(call, channel, outcome)
  return encode(GATEWAY, call.sequence, channel.now, call.held.messages, call.held.requests,
    call.prefetched.messages, call.prefetched.requests, #outcome, outcome,
    #call.openGrants, call.openGrants, #call.queueSummary, call.queueSummary)
    .. ((call.open > 0 or call.byTurn) and encode(GATEWAY_REST, call.open, call.byTurn and 1 or 0) or '')
end

local function writeEndedLeases(gateways)
  for field, record in pairs(gateways.ended) do
    if record then
      redis.call('HSET', KEYS[1], field, record)
    else
      redis.call('HDEL', KEYS[1], field)
    end
  end
end
