-- One gateway's call on one channel: settle what it sent, then decide everything it asks for.
--
-- Guarantee: a permit occupies its windows from the moment it is granted until one whole window
-- (plus the margin) after its send counts. That is the lag before its gateway reports it, or the
-- end of that gateway's lease.

local function main()
  -- Load. Histories are read later, once it is clear that the call is carried out.
  local call = readCall()
  local channel = loadChannel(call)
  local earlierOutcome = recallOutcome(call, channel)
  local gateways = loadGateways(call, channel)
  local rules = readRules(call, channel)
  local shared = loadSharedWindows(call, channel, rules)
  local stores = call.histories ~= '' and loadStores(call, channel, rules)

  -- Settle.
  local losses = not earlierOutcome and recover(call, channel, shared, stores)
  if not earlierOutcome then
    local lacksKeys = call.firstReleaseKeys < 0 and #rules > #shared and readsFirstRelease(call, channel)
    if not losses or lacksKeys then
      local COME_AGAIN = '\2'
      return COME_AGAIN
    end
    settleChannel(call, channel, losses)
  end
  learnLag(call, channel)
  settleSharedWindows(shared, call, channel, gateways)
  if earlierOutcome then
    return replyTo(call, channel, gateways, rules, shared, stores, earlierOutcome, true)
  end
  local per = #rules > #shared and settlePerWindows(call, channel, rules, stores, gateways.openGrants)

  -- Decide.
  local outcome = decide(call, channel, gateways, shared, per, losses)
  local perReply = per and per.reply() or ''

  -- Write. Nothing was written so far, so a call takes effect whole or not at all.
  writeChannel(call, channel, gatewayRecord(call, channel, outcome))
  writeEndedLeases(gateways)
  writeSharedWindows(shared, channel.state)
  if per then
    per.write()
  end
  if stores then
    writeStores(stores)
  end

  -- Reply.
  return replyTo(call, channel, gateways, rules, shared, stores, outcome, false) .. perReply
end

return main()
