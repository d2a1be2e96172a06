-- What Redis has lost, and what the gateways bring back. An era is a time in which nothing was lost.
-- Each reply has a memo of the channel, which the gateway hands back in its next call, and the
-- gateway also keeps a copy of each shared log.

local MEMO = '>dddddd'

local function memoOf(channel, stores)
  return encode(MEMO, channel.era, channel.resetAt, channel.resumedAt, channel.pausedUntil,
    stores and stores.neededUntil or 0, stores and stores.writtenAt or 0)
end

-- Returns the sum of 1 if something was written back and 2 if histories are lost, or nothing if the
-- call has to come again with its copies.
local function recover(call, channel, shared, stores)
  local now, writtenAt = channel.now, stores and stores.writtenAt or 0
  local era, resetAt, resumedAt, pausedUntil, knewUntil, knewWrittenAt = 0, 0, 0, 0, 0, 0
  if call.memo ~= '' then
    era, resetAt, resumedAt, pausedUntil, knewUntil, knewWrittenAt = decode(MEMO, call.memo)
  end
  knewWrittenAt = stores and knewUntil > now and knewWrittenAt or 0

  local behind = channel.era == 0 or channel.serverChanged or era > channel.era
    or channel.previous < call.lastSeenAt
  if era == channel.era and not behind then
    behind = call.forgotten or writtenAt < knewWrittenAt
    local sameLogs = resetAt == channel.resetAt and channel.rewrittenAt <= call.lastSeenAt and not call.reset
    for i = 1, sameLogs and #shared or 0 do
      local window = shared[i]
      behind = behind or not window.head and window.expired == 0 and window.rule.cursor > window.rule.cutoff
    end
    if not behind then
      return 0
    end
  end

  if behind then
    channel.era, channel.historiesKept = now, -1
  end
  -- Only a gateway with per limits can see what is left of the histories.
  if stores and channel.historiesKept < 0 then
    channel.historiesKept = writtenAt
  end

  -- What a log holds of earlier eras ends at its mark. Whatever follows was sent in this one.
  local MARK, COPY_ENTRY = '>dddd', '>dd'
  local function mark(window, asOf, inherits)
    local stamp, before, after = 0, 0, 0
    if inherits then
      stamp, before, after = decode(LOG_ENTRY, window.tail[#window.tail])
    end
    window.mark = encode(MARK, channel.era, asOf, stamp, after - before)
  end
  -- The gateway that began the era may not have had every limit, so each marks those that it has.
  for i = 1, #shared do
    local window, rule = shared[i], shared[i].rule
    window.mark = channel.state['inherited:' .. KEYS[window.key]]
    if not window.mark or decode(MARK, window.mark) ~= channel.era then
      -- A log that begins after a live copy ends is new: the first release fills one with no mark.
      local inherits = window.head
        and (rule.cursor <= rule.cutoff or decode(NUMBER, window.head) <= rule.cursor)
      mark(window, channel.previous > 0 and channel.previous or now, inherits)
    end
  end

  -- A copy takes the place of what the log has inherited, if it is from a later moment.
  local restored, copiesAt = false, 1
  for i = 1, call.lastSeenAt > channel.resetAt and not call.reset and #shared or 0 do
    local window, rule = shared[i], shared[i].rule
    local _, asOf, lastStamp, lastAmount = decode(MARK, window.mark)
    -- A calendar period ends earlier than the copy says, if the clock's skew was lost too.
    local latest = roundUp(rule, now)
    local cursor = min(rule.cursor, latest)
    local later = cursor > lastStamp or cursor == lastStamp and rule.cursorAmount > lastAmount
    local copy = nil
    if call.copies ~= '' then
      copy, copiesAt = decode('>I4c0', call.copies, copiesAt)
    end
    if later and rule.cursor > rule.cutoff or lastStamp > 0 and asOf <= resetAt then
      if not copy then
        return nil
      end
      local stored = takeLog(window)
      for at = 1, #copy, 16 do
        local stamp, amount = decode(COPY_ENTRY, copy, at)
        logSend(window, min(stamp, latest), amount)
      end
      mark(window, call.lastSeenAt, window.head)
      for n = 1, #stored do
        local stamp, before, after = decode(LOG_ENTRY, stored[n])
        if stamp >= lastStamp then
          logSend(window, min(stamp, latest), after - before - (stamp == lastStamp and lastAmount or 0))
        end
      end
      restored, channel.rewrittenAt = true, now
      channel.lastSentAt = max(channel.lastSentAt, call.lastSeenAt)
    end
  end
  channel.resetAt = max(channel.resetAt, resetAt)

  if resumedAt > channel.resumedAt then
    channel.resumedAt = resumedAt
    channel.pausedUntil = channel.pausedAt < resumedAt and 0 or channel.pausedUntil
  end
  if pausedUntil > max(now, channel.pausedUntil) and call.lastSeenAt >= channel.resumedAt then
    channel.pausedUntil, channel.pausedAt = pausedUntil, max(channel.pausedAt, call.lastSeenAt)
    restored = true
  end

  -- A window that is over before the channel opens again has lost nothing that matters.
  local historiesLost = knewWrittenAt > channel.historiesKept and knewUntil > now + call.recoveryMicros
  return (restored and 1 or 0) + (historiesLost and 2 or 0)
end
