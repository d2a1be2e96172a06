-- The channel as a whole: its clock, its pause, and its closure after lost history.

local function loadChannel(call)
  local CHANNEL, CHANNEL_REST = '>dddddI4c0', '>dd'
  local state, fields = {}, redis.call('HGETALL', KEYS[1])
  for i = 1, #fields, 2 do
    state[fields[i]] = fields[i + 1]
  end
  -- A server that refuses INFO gives no id; then only missing state shows that history was lost.
  local info = redis.pcall('INFO', 'server')
  local _, label = find(type(info) == 'string' and info or '', 'run_id:', 1, true)
  local server = label and sub(info, label + 1, label + 16) or ''

  local record = state.channel or encode(CHANNEL, 0, 0, 0, 0, 0, #server, server)
  local previous, skew, pausedUntil, closedUntil, resetAt, storedServer, at = decode(CHANNEL, record)
  local lastSentAt, freedAt = previous, 0
  if at < #record then -- The first release ends the record here.
    lastSentAt, freedAt, at = decode(CHANNEL_REST, record, at)
  end

  local wallTime = tonumber(call.suppliedTime)
  if not wallTime then
    local time = redis.call('TIME')
    wallTime = time[1] * 1e6 + time[2]
  end
  -- When the server's clock steps back, ours goes on from where it was.
  local JITTER_MICROS = 1000
  if wallTime + skew < previous - JITTER_MICROS then
    skew = previous - wallTime
  end
  return {
    -- No two calls share a time, so the time also names this call's grant.
    now = max(wallTime + skew, previous + 1), wallTime = wallTime, skew = skew,
    state = state, server = server, storedServer = storedServer,
    pausedUntil = pausedUntil, closedUntil = closedUntil, resetAt = resetAt,
    lastSentAt = lastSentAt, freedAt = freedAt, replyTimes = sub(record, at), lagMicros = 0,
  }
end

local function settleChannel(call, channel)
  -- Another server, or one that has forgotten the last call, may not know of recent sends.
  local suspect = call.forgotten or (call.knownServer ~= '' and call.knownServer ~= channel.server)
  local unhandled = channel.closedUntil <= call.lastSeenAt
    and (call.lastSeenAt > 0 or not channel.state.channel)
  if channel.storedServer ~= channel.server or (suspect and unhandled) then
    channel.closedUntil = channel.now + call.recoveryMicros
  end
  if call.resume then
    channel.pausedUntil = 0
  end
  if call.pauseMicros > 0 then
    channel.pausedUntil = max(channel.pausedUntil, channel.now + call.pauseMicros)
  end
  if call.reset then
    channel.resetAt, channel.freedAt, call.sent = channel.now - 1, channel.now, NONE
  end
end

-- The first write of a call, and one that a full server refuses.
local function writeChannel(call, channel, gatewayRecord)
  local WHOLE_CHANNEL = '>dddddI4c0ddc0'
  local record = encode(WHOLE_CHANNEL, channel.now, channel.skew, channel.pausedUntil, channel.closedUntil,
    channel.resetAt, #channel.server, channel.server, channel.lastSentAt, channel.freedAt, channel.replyTimes)
  local life = max(call.longestSpanMicros, channel.pausedUntil - channel.now)
  redis.call('HSET', KEYS[1], call.field, gatewayRecord, 'channel', record)
  redis.call('PEXPIRE', KEYS[1], millis(life + LEASE_MICROS + LINGER_MICROS))
end
