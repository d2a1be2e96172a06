-- The stored records that both the window's script and the sweep read. Script.java joins each
-- script from its parts; docs/formats.md names the fields of every format. Times are microseconds.

local encode, decode, sub, max = struct.pack, struct.unpack, string.sub, math.max

local NUMBER = '>d'
local CHANNEL, CHANNEL_REST = '>dddddI4c0', '>dddddddddd'

local function byField(fieldsAndValues)
  local hash = {}
  for i = 1, #fieldsAndValues, 2 do
    hash[fieldsAndValues[i]] = fieldsAndValues[i + 1]
  end
  return hash
end

-- The channel as KEYS[1] has it, and its time, which is later than one that the caller has seen.
local function readChannel(suppliedTime, seenAt)
  local state = byField(redis.call('HGETALL', KEYS[1]))
  local previous, skew, pausedUntil, closedUntil, resetAt, storedServer =
    decode(CHANNEL, state.channel or encode(CHANNEL, 0, 0, 0, 0, 0, 0, ''))
  -- The first release rewrites its own field whole, so the rest has another.
  local rest = state.v2 or encode(CHANNEL_REST, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
  local calledAt, firstReleaseAt, lastSentAt, freedAt, keptUntil, pausedAt, resumedAt,
    era, historiesKept, rewrittenAt, at = decode(CHANNEL_REST, rest)
  if previous ~= calledAt then
    firstReleaseAt, lastSentAt = previous, previous
  end

  local wallTime = tonumber(suppliedTime)
  if not wallTime then
    local time = redis.call('TIME')
    wallTime = time[1] * 1e6 + time[2]
  end
  -- When the server's clock steps back, ours goes on from where it was.
  local JITTER_MICROS, latest = 1000, max(previous, seenAt)
  if wallTime + skew < latest - JITTER_MICROS then
    skew = latest - wallTime
  end
  return {
    -- No two calls share a time, so the time also names this call's grant.
    now = max(wallTime + skew, latest + 1), wallTime = wallTime, skew = skew, previous = previous,
    state = state, storedServer = storedServer, pausedUntil = pausedUntil, closedUntil = closedUntil,
    resetAt = resetAt, firstReleaseAt = firstReleaseAt, lastSentAt = lastSentAt, freedAt = freedAt,
    keptUntil = keptUntil, pausedAt = pausedAt, resumedAt = resumedAt, era = era,
    historiesKept = historiesKept, rewrittenAt = rewrittenAt, replyTimes = sub(rest, at), lagMicros = 0,
  }
end

local STORE = '>I2Bdddddd'

local function readStore(record)
  local shards, side, count, olderCount, turnedAt, writtenAt, life, lifeAt, at = decode(STORE, record)
  return {
    shards = shards, side = side, count = count, olderCount = olderCount, turnedAt = turnedAt,
    writtenAt = writtenAt, lifeMicros = life, lifeAt = lifeAt, limits = sub(record, at),
  }
end

local function storeRecord(store)
  return encode(STORE, store.shards, store.side, store.count, store.olderCount, store.turnedAt,
    store.writtenAt, store.lifeMicros, store.lifeAt) .. store.limits
end
