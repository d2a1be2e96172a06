-- How a shared window is stored: a list of entries, oldest first. They hold running totals, so the
-- window's use is the difference of two, and only the ends of the list are read.

local LOG_ENTRY, LOG_ENTRY_SIZE = '>ddd', 24

-- Reads a few entries at first, and more only if those are not enough: the front up to the head,
-- which is the first live entry, and the tail from where the gateway's copy of the log ends.
local function readLog(window)
  local cursor, cutoff, count = window.rule.cursor, window.rule.cutoff, 4
  local entries, first
  repeat
    entries = redis.call('LRANGE', KEYS[window.key], '0', count - 1)
    first, count = countUpTo(cutoff, concat(entries), 1, LOG_ENTRY_SIZE) + 1, count * 8
  until entries[first] or #entries < count / 8
  window.expired, window.head = first - 1, entries[first] or false
  if not window.head then
    return
  end
  count = 4
  repeat
    entries = redis.call('LRANGE', KEYS[window.key], -count, '-1')
    first, count = countUpTo(max(cursor - 1, cutoff), concat(entries), 1, LOG_ENTRY_SIZE) + 1, count * 8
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
  if amount == 0 or time <= window.rule.cutoff then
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

-- Makes a log anew whose times were rounded up for a longer window, as far as the end of a month.
local function redateLog(window, lastSentAt)
  local stored = redis.call('LRANGE', KEYS[window.key], '0', '-1')
  window.tail, window.head, window.expired, window.storedCount, window.replaced = {}, false, 0, 0, true
  for i = 1, #stored do
    local stamp, before, after = decode(LOG_ENTRY, stored[i])
    logSend(window, min(stamp, lastSentAt), after - before)
  end
end

local function writeLog(window)
  if window.replaced then
    redis.call('DEL', KEYS[window.key])
  elseif window.expired > 0 then
    redis.call('LTRIM', KEYS[window.key], window.expired, '-1')
  end
  for i = window.changedFrom or #window.tail + 1, #window.tail do
    if i == window.storedCount then
      redis.call('LSET', KEYS[window.key], '-1', window.tail[i])
    else
      redis.call('RPUSH', KEYS[window.key], window.tail[i])
    end
  end
  -- Also with no new entry, since the window may have been made longer.
  if window.head then
    redis.call('PEXPIRE', KEYS[window.key], window.rule.lifeMillis)
  end
end
