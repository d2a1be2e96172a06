-- How a shared window is stored: a list of entries, oldest first. They hold running totals, so the
-- window's use is the difference of two, and only the ends of the list are read.

local LOG_ENTRY, LOG_ENTRY_SIZE = '>ddd', 24

-- Rounding send times up bounds a log's length. A calendar period needs one entry, but a send
-- within the margin of its end may arrive in either period and counts in both.
local function roundUp(rule, time)
  if rule.periodEnd > 0 and time <= rule.periodEnd - rule.marginMicros then
    return rule.periodEnd - rule.marginMicros
  end
  return ceil(time / rule.tickMicros) * rule.tickMicros
end

-- Reads a few entries at first, and more only if those are not enough: the front up to the head,
-- which is the first live entry, and the tail from the cursor, where the gateway's copy ends.
local function readLog(window, cursor)
  local cutoff, count = window.rule.cutoff, 4
  local entries, first
  repeat
    entries = redis.call('LRANGE', KEYS[window.key], '0', count - 1)
    first, count = countUpTo(cutoff, concat(entries), LOG_ENTRY_SIZE) + 1, count * 8
  until entries[first] or #entries < count / 8
  window.expired, window.head = first - 1, entries[first] or false
  if not window.head then
    return
  end
  count = 4
  repeat
    entries = redis.call('LRANGE', KEYS[window.key], -count, '-1')
    first, count = countUpTo(max(cursor - 1, cutoff), concat(entries), LOG_ENTRY_SIZE) + 1, count * 8
  until first > 1 or #entries < count / 8
  if cursor > cutoff and not (entries[first] and decode(NUMBER, entries[first]) == cursor) then
    -- The copy is of a log that has since been reset or lost.
    entries, first = redis.call('LRANGE', KEYS[window.key], window.expired, '-1'), 1
  end
  for i = first, #entries do
    window.tail[i - first + 1] = entries[i]
  end
  window.storedCount = #window.tail
end

local function logSend(window, time, amount)
  if amount <= 0 or time <= window.rule.cutoff then
    return
  end
  local tail, stamp = window.tail, roundUp(window.rule, time)
  local position, before, after = #tail + 1, 0, 0
  if tail[1] then
    local lastStamp, lastBefore, lastAfter = decode(LOG_ENTRY, tail[#tail])
    before, after = lastAfter, lastAfter
    if stamp <= lastStamp then
      position, stamp, before = #tail, lastStamp, lastBefore
    end
  end
  tail[position] = encode(LOG_ENTRY, stamp, before, after + amount)
  window.changedFrom, window.head = window.changedFrom or position, window.head or tail[1]
end

-- Empties a window so that it can be filled anew, and returns all the entries that Redis has.
local function takeLog(window)
  window.tail, window.head, window.expired, window.storedCount, window.replaced = {}, false, 0, 0, true
  window.changedFrom = nil
  return redis.call('LRANGE', KEYS[window.key], '0', '-1')
end

local function writeLog(window, state)
  -- The last entry stays, so that a log which is missing is one that was lost.
  local expired = window.head and window.expired or window.expired - 1
  if window.replaced then
    redis.call('DEL', KEYS[window.key])
  elseif expired > 0 then
    redis.call('LTRIM', KEYS[window.key], expired, '-1')
  end
  for i = window.changedFrom or #window.tail + 1, #window.tail do
    if i == window.storedCount then
      redis.call('LSET', KEYS[window.key], '-1', window.tail[i])
    else
      redis.call('RPUSH', KEYS[window.key], window.tail[i])
    end
  end
  -- This is how the sweep knows of the log.
  local field, life = 'life:' .. KEYS[window.key], encode(NUMBER, window.rule.spanMicros)
  if state[field] ~= life and (window.head or window.expired > 0) then
    redis.call('HSET', KEYS[1], field, life)
  end
end
