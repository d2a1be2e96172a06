-- Removes what has outlived its windows from one channel. No key has a time to live, since Redis
-- may evict such a key while it is still needed.
--
-- KEYS     the channel's state, its stores, and then whatever keys an earlier reply has asked for
-- ARGV[1]  for tests, a time to use instead of the server's
-- Reply    'keys' and a line for each key that is needed, or else 'kept' or 'gone', and a line
--          with the number of histories that something else has removed

local channel = readChannel(ARGV[1], 0)
local now, state, stores = channel.now, channel.state, byField(redis.call('HGETALL', KEYS[2]))
stores.all = nil

local function shardName(id, side, shard)
  return sub(KEYS[2], 1, -#'stores' - 1) .. 'per:' .. id .. ':' .. side .. ':' .. shard
end

-- A script may touch only the keys that it was given.
local indexOf, needed, complete, logLives = {}, { 'keys' }, true, {}
for i = 3, #KEYS do
  indexOf[KEYS[i]] = i
end
local function need(name)
  needed[#needed + 1], complete = name, complete and indexOf[name]
end
for field, value in pairs(state) do
  if sub(field, 1, 5) == 'life:' then
    need(sub(field, 6))
    logLives[sub(field, 6)] = decode(NUMBER, value)
  end
end
for id, record in pairs(stores) do
  stores[id] = readStore(record)
  for shard = 0, stores[id].shards - 1 do
    need(shardName(id, 0, shard))
    need(shardName(id, 1, shard))
  end
end
if not complete then
  return table.concat(needed, '\n')
end

-- A full Redis refuses a script's first write only if it can take memory.
redis.call('HDEL', KEYS[2], '')

for name, life in pairs(logLives) do
  local last = redis.call('LRANGE', KEYS[indexOf[name]], '-1', '-1')[1]
  if not last or now > decode(NUMBER, last) + life + LINGER_MICROS then
    redis.call('DEL', KEYS[indexOf[name]])
    redis.call('HDEL', KEYS[1], 'life:' .. name, 'pace:' .. name, 'inherited:' .. name)
    logLives[name] = nil
  end
end

local function countSide(id, store, side)
  local count = 0
  for shard = 0, store.shards - 1 do
    count = count + redis.call('HLEN', KEYS[indexOf[shardName(id, side, shard)]])
  end
  return count
end

local function dropSide(id, store, side)
  for shard = 0, store.shards - 1 do
    redis.call('UNLINK', KEYS[indexOf[shardName(id, side, shard)]])
  end
end

local lost = 0
for id, store in pairs(stores) do
  local side, outlived = store.side, now - store.lifeMicros - LINGER_MICROS
  if store.writtenAt < outlived then
    dropSide(id, store, 0)
    dropSide(id, store, 1)
    redis.call('HDEL', KEYS[2], id)
    stores[id] = nil
  else
    local count, olderCount = countSide(id, store, side), countSide(id, store, 1 - side)
    lost = lost + max(0, store.count - count)
    if store.turnedAt < outlived then
      dropSide(id, store, 1 - side)
      store.side, store.count, store.olderCount, store.turnedAt = 1 - side, 0, count, now
    else
      lost = lost + max(0, store.olderCount - olderCount)
      store.count, store.olderCount = count, olderCount
    end
    redis.call('HSET', KEYS[2], id, storeRecord(store))
  end
end
if not next(stores) then
  redis.call('DEL', KEYS[2])
end

-- Where the first release made the last call, it has given the state a time to live.
local ours = state.v2 and channel.firstReleaseAt ~= channel.previous
local kept = next(stores) or next(logLives) or now < channel.keptUntil
if ours and not kept then
  redis.call('DEL', KEYS[1])
end
return string.format('%s\n%d', kept and 'kept' or 'gone', lost)
