-- Where histories are kept. A store has two sides, each a fixed set of hashes. A history is read
-- from the current side, or else from the older one, and is written to the current one. Once all
-- that is only on the older side has expired, the sweep drops that side, and makes it the current.

local ALL_STORES = '>dd'

-- Cuts a text into so many values of one format. Lua returns only a few thousand at a time.
local function split(text, at, format, count)
  local MOST = 2000
  local all = { decode('>' .. string.rep(format, min(count, MOST)), text, at) }
  for done = MOST, count - 1, MOST do
    local more = { decode('>' .. string.rep(format, min(count - done, MOST)), text, all[done + 1]) }
    for i = 1, #more do
      all[done + i] = more[i]
    end
  end
  return all, all[count + 1]
end

-- The bit that stands for a limit in its store's entries. It stays with the limit's name, whatever
-- other limits come and go. Once all 15 are taken, the one that was used longest ago changes hands.
-- A new name gets none unless it may take one.
local function bitOf(store, name, now, mayTake)
  local STORE_LIMIT, BITS = '>dI2c0', 15
  local limits, at, number = store.limits, 1, 0
  local chosen, from, to, idleSince = 0, 1, 1, now + 1
  while at < #limits do
    local usedAt, itsName, rest = decode(STORE_LIMIT, limits, at)
    if itsName == name or usedAt < idleSince then
      chosen, from, to, idleSince = number, at, rest, itsName == name and 0 or usedAt
    end
    at, number = rest, number + 1
  end
  if idleSince > 0 and not mayTake then
    return nil
  elseif idleSince > 0 and number < BITS then
    chosen, from, to = number, at, at
  end
  store.limits = sub(limits, 1, from - 1) .. encode(STORE_LIMIT, now, #name, name) .. sub(limits, to)
  return 2 ^ chosen
end

-- Reads the records of the channel's stores, and tells each per rule its store and its bit.
local function loadStores(call, channel, rules)
  local STORE_USE, RULE_USE = '>I2c0I2Bd', '>I2I2c0d'
  local now, text, key = channel.now, call.histories, call.sharedCount + 2
  local records = byField(redis.call('HGETALL', KEYS[key]))
  local neededUntil, writtenAt = decode(ALL_STORES, records.all or encode(ALL_STORES, 0, 0))
  local stores = { key = key, neededUntil = neededUntil, writtenAt = writtenAt }
  local count, at = decode('>I4', text)
  for i = 1, count do
    local id, shards, capsRecipients, life, rest = decode(STORE_USE, text, at)
    local store = readStore(records[id] or encode(STORE, shards, 0, 0, 0, now, 0, 0, 0))
    -- While gateways disagree on a window, the longest holds.
    if life >= store.lifeMicros or now > store.lifeAt + store.lifeMicros then
      store.lifeMicros, store.lifeAt = life, now
    end
    store.id, store.capsRecipients, store.wantedLifeMicros = id, capsRecipients == 1, life
    stores[i], at = store, rest
  end
  for i = call.sharedCount + 1, #rules do
    local number, name, firstReleaseGrace, rest = decode(RULE_USE, text, at)
    local rule, store = rules[i], stores[number]
    rule.store, rule.name, rule.bit = store, name, not store.capsRecipients and 1 or bitOf(store, name, now)
    rule.firstReleaseGraceMicros, at = firstReleaseGrace, rest
  end
  -- New names come last, so that they take no bit from a limit that is still in use.
  for i = call.sharedCount + 1, #rules do
    local rule = rules[i]
    rule.bit = rule.bit or bitOf(rule.store, rule.name, now, true)
  end
  stores.rest = at
  return stores
end

-- Reads all of the call's histories. Returns them by number, and a function that writes the
-- changed ones back. The call lists them shard by shard, with two keys for each shard.
local function loadHistories(call, channel, stores, at, openGrants)
  local text, now = call.histories, channel.now
  local count, shardCount, shardsAt = decode('>I4I4', text, at)
  local shards, numbersAt = split(text, shardsAt, 'I2', 2 * shardCount)
  local numbers, fieldsAt = split(text, numbersAt, 'I4', count)
  local fields = split(text, fieldsAt, 'c8', count)
  local histories, unpack = {}, unpack
  for number = 1, count do
    histories[number] = ''
  end
  for i = 1, #stores do
    -- As a rule for trimming, a store stands for the longest that any of its limits can be.
    local store = stores[i]
    store.cutoff, store.graceMicros, store.periodEnd = now - store.lifeMicros, 0, 0
    store.tickMicros = max(store.lifeMicros / 1000, 1e4)
    setCutoffs(store, channel.resetAt, openGrants)
  end

  local from = 1
  for shard = 1, shardCount do
    local store, to = stores[shards[2 * shard - 1]], from + shards[2 * shard] - 1
    local key, hasOlder = stores.key + 2 * shard - 1, store.olderCount > 0
    local found, older = redis.call('HMGET', KEYS[key + store.side], unpack(fields, from, to)), nil
    for i = from, to do
      local history = found[i - from + 1]
      if history then
        histories[numbers[i]] = history
      elseif hasOlder then
        older = older or redis.call('HMGET', KEYS[key + 1 - store.side], unpack(fields, from, to))
        history = older[i - from + 1]
        histories[numbers[i]] = history and trim(history, store) or ''
      end
    end
    from = to + 1
  end

  return histories, function(changed)
    local LONG_VALUE, first, changes = string.rep('-', 65), 1, {}
    for shard = 1, shardCount do
      local store, last, size = stores[shards[2 * shard - 1]], first + shards[2 * shard] - 1, 0
      for i = first, last do
        local number = numbers[i]
        if changed[number] then
          changes[size + 1], changes[size + 2], size = fields[i], histories[number], size + 2
        end
      end
      if size > 0 then
        -- Redis searches a hash of up to 512 short values one by one. A long value stops that.
        if store.count > 16 * store.shards and store.count < 600 * store.shards then
          changes[size + 1], changes[size + 2], size = '', LONG_VALUE, size + 2
        end
        local key = stores.key + 2 * shard - 1 + store.side
        store.count = store.count + redis.call('HSET', KEYS[key], unpack(changes, 1, size))
        store.writtenAt = now
      end
      first = last + 1
    end
  end
end

local function writeStores(stores)
  local changes = {}
  for i = 1, #stores do
    local store = stores[i]
    if store.writtenAt > 0 then
      stores.neededUntil = max(stores.neededUntil, store.writtenAt + store.wantedLifeMicros)
      stores.writtenAt = max(stores.writtenAt, store.writtenAt)
      changes[#changes + 1] = store.id
      changes[#changes + 1] = storeRecord(store)
    end
  end
  if changes[1] then
    local all = encode(ALL_STORES, stores.neededUntil, stores.writtenAt)
    redis.call('HSET', KEYS[stores.key], 'all', all, unpack(changes))
  end
end
