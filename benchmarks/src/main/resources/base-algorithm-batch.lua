-- The time-window queue, for a batch that passes whole or not at all. KEYS has a list for each
-- phone and cap, phone by phone. ARGV has n and the window in milliseconds, for each cap.
-- It spares Redis what it can: numbers become text once, and only a list that is too long is cut.
local call, keys, caps = redis.call, KEYS, #ARGV / 2
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
for cap = 1, caps do
  local last, window = tostring(ARGV[2 * cap - 1] - 1), tonumber(ARGV[2 * cap])
  for i = cap, #keys, caps do
    local oldest = call('LINDEX', keys[i], last)
    if oldest and now - oldest < window then
      return 0
    end
  end
end
local stamp = string.format('%.0f', now)
for cap = 1, caps do
  local n, window = tonumber(ARGV[2 * cap - 1]), ARGV[2 * cap]
  for i = cap, #keys, caps do
    if call('LPUSH', keys[i], stamp) > n then
      call('RPOP', keys[i])
    end
    call('PEXPIRE', keys[i], window)
  end
end
return 1
