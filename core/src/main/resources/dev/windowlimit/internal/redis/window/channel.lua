-- The channel as a whole: its server, its pause, and its closure after lost history.

local function loadChannel(call)
  local channel = readChannel(call.suppliedTime, call.lastSeenAt)
  -- A server that refuses INFO gives no id; then only missing state shows that history was lost.
  local info = redis.pcall('INFO', 'server')
  local _, label = find(type(info) == 'string' and info or '', 'run_id:', 1, true)
  channel.server = label and sub(info, label + 1, label + 16) or ''
  channel.serverChanged = channel.state.channel and channel.storedServer ~= channel.server
  return channel
end

local function settleChannel(call, channel, losses)
  -- Another server, or one that has forgotten the last call, may not know of recent sends.
  local suspect = call.forgotten or losses > 0
    or (call.knownServer ~= '' and call.knownServer ~= channel.server)
  local unhandled = channel.closedUntil <= call.lastSeenAt
    and (call.lastSeenAt > 0 or not channel.state.channel)
  if channel.serverChanged or (suspect and unhandled) then
    channel.closedUntil = channel.now + call.recoveryMicros
  end
  if call.resume then
    channel.pausedUntil, channel.resumedAt = 0, channel.now
  end
  if call.pauseMicros > 0 then
    channel.pausedUntil = max(channel.pausedUntil, channel.now + call.pauseMicros)
    channel.pausedAt = channel.now
  end
  if call.reset then
    channel.resetAt, channel.freedAt, call.sent = channel.now - 1, channel.now, NONE
  end
end

-- The first write of a call, and one that a full server refuses.
local function writeChannel(call, channel, gatewayRecord)
  local now = channel.now
  -- Never shortened, or a gateway that has missed a resume or a reset would take it for a loss.
  local keptUntil = max(channel.keptUntil,
    max(now + call.longestSpanMicros, channel.pausedUntil) + LEASE_MICROS + LINGER_MICROS)
  if channel.state.channel and channel.firstReleaseAt == channel.previous then
    -- The first release gives keys a time to live, by which Redis may evict them.
    for i = 1, call.sharedCount + 1 do
      redis.call('PERSIST', KEYS[i])
    end
  end
  redis.call('HSET', KEYS[1], call.field, gatewayRecord,
    'channel', encode(CHANNEL, now, channel.skew, channel.pausedUntil, channel.closedUntil,
      channel.resetAt, #channel.server, channel.server),
    'v2', encode(CHANNEL_REST, now, channel.firstReleaseAt, channel.lastSentAt, channel.freedAt, keptUntil,
      channel.pausedAt, channel.resumedAt, channel.era, channel.historiesKept, channel.rewrittenAt)
      .. channel.replyTimes)
end
