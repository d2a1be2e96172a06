-- What all parts use. Script.java joins them, behind the constants of Timing.java. Start reading
-- at main.lua; docs/formats.md names the fields of every format. All times are microseconds.
--
-- Redis makes every top-level function and variable anew in each call, at about 0.1 us apiece. So
-- what only one function uses stands inside it.

local encode, decode = struct.pack, struct.unpack
local sub, find, concat = string.sub, string.find, table.concat
local min, max, floor, ceil = math.min, math.max, math.floor, math.ceil

local NUMBER = '>d'

-- The empty amount, which is shared and never changed. A rule's unit names one of its fields.
local NONE = { messages = 0, requests = 0 }

local function plus(amount, messages, requests)
  return messages == 0 and requests == 0 and amount
    or { messages = amount.messages + messages, requests = amount.requests + requests }
end

-- As text, since some versions of Redis write a large number with an exponent.
local function millis(micros)
  return string.format('%d', ceil(micros / 1000))
end

-- How many of a log's entries are no later than a time. Each has this size and begins with its own.
local function countUpTo(time, log, firstEntry, size)
  local low, high = 0, (#log - firstEntry + 1) / size
  while low < high do
    local middle = floor((low + high) / 2)
    if decode(NUMBER, log, firstEntry + middle * size) > time then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end
