-- One step of a walk over the keys that match a pattern, which makes each last at least so long.
--
-- KEYS[1]  the channel's state; it only brings the call to the shard that has the keys
-- ARGV     cursor, pattern, milliseconds
-- Reply    the next cursor, which is 0 at the end, or else the text of Redis's error

local function step()
  local found = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', '500')
  for _, key in ipairs(found[2]) do
    if redis.call('PTTL', key) < tonumber(ARGV[3]) then
      redis.call('PEXPIRE', key, ARGV[3])
    end
  end
  return found[1]
end

local _, result = pcall(step)
return type(result) == 'table' and result.err or result
