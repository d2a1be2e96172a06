-- The decision. A permit is granted only if every one of its windows has room, and then it is
-- charged to all.

-- Asks come in their order of service. Returns the outcome, which the gateway's record keeps in
-- case the reply is lost.
local function decide(call, channel, queues, shared, per, losses)
  local ASK, OUTCOME, DENIED, GRANTED = '>BBBBBddI4', '>dddddBc0', '\0', '\1'
  local text, at, now = call.asks, 1, channel.now
  local open = now >= max(channel.pausedUntil, channel.closedUntil)
  local queue = call.queueSummary ~= '' and readQueue(call.queueSummary, now)
  local verdicts, grantedMessages, granted, grantIsOpen = {}, 0, 0, false
  while at < #text do
    local priority, eligible, waits, queued, watched, age, messages, runs, rest = decode(ASK, text, at)
    local arrival, fits, verdict = now - age, open and eligible == 1, DENIED
    if runs > 0 then
      local hasRoom
      hasRoom, rest = per.check(#verdicts, text, rest, runs, priority)
      fits = fits and hasRoom
    end
    if fits and shared[1] and not chargeSharedWindows(shared, queues, priority, arrival, messages, now) then
      -- Nobody passes a waiter, however little they need.
      fits, open = false, waits == 0
    end
    if fits then
      verdict, grantIsOpen = runs > 0 and per.charge(arrival) or GRANTED, grantIsOpen or runs > 0
      grantedMessages, granted = grantedMessages + messages, granted + 1
    end
    if runs > 0 and (watched == 1 or not fits) then
      per.show()
    end
    if queued == 1 then
      noteVerdict(queue[priority], age, messages, fits)
    end
    verdicts[#verdicts + 1], at = verdict, rest
  end
  call.held = plus(call.held, grantedMessages, granted)
  if queue then
    call.queueSummary = summaryOf(queue)
  end
  if grantIsOpen then
    call.openGrants = call.openGrants .. encode(NUMBER, now)
  end
  local messages, requests, moreMessages, moreRequests =
    prefetch(call, shared, open and granted == #verdicts and not queues[1])
  return encode(OUTCOME, now, messages, requests, moreMessages, moreRequests, losses, concat(verdicts))
end
