-- One gateway's call on one channel: settle what it sent, then decide everything it asks for.
--
-- Guarantee: a permit occupies its windows from the moment it is granted until one whole window
-- (plus the margin) after its send counts. That is the lag before its gateway reports it, or the
-- end of that gateway's lease.

local function main()
  -- Load. Per windows are read later, as the corrections and asks name them.
  local call = readCall()
  local channel = loadChannel(call)
  local earlierOutcome = recallOutcome(call, channel)
  local gateways = loadGateways(call, channel)
  local rules = readRules(call, channel)
  local shared = loadSharedWindows(call, channel, rules)

  -- Settle.
  if not earlierOutcome then
    settleChannel(call, channel)
  end
  learnLag(call, channel)
  settleSharedWindows(shared, call, channel, gateways)
  if earlierOutcome then
    return replyTo(call, channel, gateways, rules, shared, nil, earlierOutcome, true)
  end
  local per = #KEYS > #shared + 1 and settlePerWindows(call, channel, rules, gateways.openGrants)

  -- Decide.
  local outcome = decide(call, channel, gateways.queues, shared, per)

  -- Write. Nothing was written so far, so a call takes effect whole or not at all.
  writeChannel(call, channel, gatewayRecord(call, channel, outcome))
  writeEndedLeases(gateways)
  writeSharedWindows(shared)
  if per then
    per.write()
  end

  -- Reply.
  return replyTo(call, channel, gateways, rules, shared, per, outcome, false)
end

return main()
