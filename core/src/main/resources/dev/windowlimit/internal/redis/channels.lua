-- Keeps the list of the channels that have keys, and hands each out to be swept in its turn.
--
-- KEYS[1]  the list: a sorted set of channels, by when each is due
-- ARGV     the channels to add, one to a line; a channel to remove; the most to hand out;
--          and for tests, a time to use instead of the server's
-- Reply    the channels that the caller is to sweep, one to a line

local now = tonumber(ARGV[4]) or redis.call('TIME')[1] * 1e6
-- As text, since some versions of Redis write a large number with an exponent.
local nextTurn = string.format('%d', now + SWEEP_GAP_MICROS)

-- First, since a full Redis refuses a script's first write only if it can take memory.
redis.call('ZREM', KEYS[1], ARGV[2])
for channel in string.gmatch(ARGV[1], '[^\n]+') do
  redis.call('ZADD', KEYS[1], 'NX', nextTurn, channel)
end

local due = redis.call('ZRANGEBYSCORE', KEYS[1], '0', string.format('%d', now), 'LIMIT', '0', ARGV[3])
for i = 1, #due do
  redis.call('ZADD', KEYS[1], nextTurn, due[i])
end
return table.concat(due, '\n')
