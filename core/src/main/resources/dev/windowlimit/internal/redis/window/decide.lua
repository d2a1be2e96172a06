-- The decision. A permit is granted only if every one of its windows has room, and then it is
-- charged to all.

-- Asks come in their order of service. Returns the outcome, which the gateway's record keeps in
-- case the reply is lost.
local function decide(call, channel, gateways, shared, per, losses)
  local ASK, OUTCOME, DENIED, GRANTED = '>BBBBBddI4', '>dddddBc0', '\0', '\1'
  local text, at, now, queues = call.asks, 1, channel.now, gateways.queues
  local freeSlots = call.mostOpen > 0 and call.mostOpen - call.open - gateways.othersOpen
  local open = now >= max(channel.pausedUntil, channel.closedUntil)
  local queue = call.queueSummary ~= '' and readQueue(call.queueSummary, now, call.byTurn)
  local verdicts, asked, grantedMessages, granted, grantIsOpen = {}, 0, 0, 0, false
  while at < #text do
    local priority, eligible, waits, queued, watched, age, messages, runs, rest = decode(ASK, text, at)
    local arrival, fits = now - age, open and eligible == 1
    local turn, claim
    if call.byTurn then
      turn, claim, rest = decode('>dd', text, rest)
    end
    if runs > 0 then
      local hasRoom
      hasRoom, rest = per.check(asked, text, rest, runs, priority, waits)
      fits = fits and hasRoom
    end
    if fits and (shared[1] or freeSlots) then
      local messagesAhead, requestsAhead = 0, 0
      if queues[1] then
        messagesAhead, requestsAhead = roomToLeave(queues, priority, arrival, claim)
      end
      fits = (not freeSlots or granted + requestsAhead < freeSlots)
        and chargeSharedWindows(shared, messagesAhead, requestsAhead, priority, arrival, messages, now)
      -- Nobody passes a waiter, however little they need.
      open = fits or waits == 0
    end
    if fits then
      grantedMessages, granted = grantedMessages + messages, granted + 1
    end
    if runs > 0 and fits then
      per.charge(arrival)
      grantIsOpen = true
    end
    if runs > 0 and (watched == 1 or not fits) then
      per.show()
    end
    if queued == 1 then
      noteVerdict(queue[priority], age, turn, messages, fits)
    end
    verdicts[asked + 1], asked, at = fits and GRANTED or DENIED, asked + 1, rest
  end
  call.held = plus(call.held, grantedMessages, granted)
  call.open = freeSlots and call.open + granted or call.open
  if queue then
    call.queueSummary = summaryOf(queue)
  end
  if grantIsOpen then
    call.openGrants = call.openGrants .. encode(NUMBER, now)
  end
  local messages, requests, moreMessages, moreRequests =
    prefetch(call, shared, open and granted == asked and not queues[1])
  return encode(OUTCOME, now, messages, requests, moreMessages, moreRequests, losses, concat(verdicts))
end
