-- The first release kept each per window in a key of its own, which expires by itself. Such a key
-- is read beside the history and never written, since old gateways may still be using it.

-- Whether any such key can still count.
local function readsFirstRelease(call, channel)
  local sentBy = channel.firstReleaseAt + LEASE_MICROS
  return call.longestPerSpanMicros > 0 and channel.firstReleaseAt > channel.resetAt
    and channel.now < sentBy + call.longestPerSpanMicros * 1.001
end

-- A history with the live entries of such a key among its own.
local function withFirstRelease(history, key, rule, resetAt)
  local OLD_HEADER, OLD_ENTRY, OLD_ENTRY_SIZE = '>ddI4', '>dd', 16
  local old = redis.call('GET', KEYS[key])
  if not old then
    return history
  end
  local total, paceAt, first = readHeader(history)
  local _, oldPaceAt, _, oldFirst = decode(OLD_HEADER, old)
  local entries = {}
  for at = first, #history, ENTRY_SIZE do
    entries[#entries + 1] = { decode(ENTRY, history, at) }
  end
  for at = oldFirst, #old, OLD_ENTRY_SIZE do
    local time, amount = decode(OLD_ENTRY, old, at)
    local sentBy = max(time + rule.firstReleaseGraceMicros, openUntil(rule.openGrants, time, 1))
    if time > resetAt and sentBy > rule.cutoff then
      entries[#entries + 1] = { max(sentBy - rule.graceMicros, resetAt + 1), rule.bit, amount }
      total, paceAt = total + amount, max(paceAt, oldPaceAt)
    end
  end
  table.sort(entries, function(one, other) return one[1] > other[1] end)
  for i = 1, #entries do
    entries[i] = encode(ENTRY, unpack(entries[i], 1, 3))
  end
  return withHeader(total, paceAt, concat(entries))
end
