-- What all parts of the window's script use. Start reading at main.lua.
--
-- Redis makes every top-level function and variable anew in each call, at about 0.1 us apiece. So
-- what only one function uses stands inside it.

local find, concat = string.find, table.concat
local min, floor, ceil = math.min, math.floor, math.ceil

-- The empty amount, which is shared and never changed. A rule's unit names one of its fields.
local NONE = { messages = 0, requests = 0 }

local function plus(amount, messages, requests)
  return messages == 0 and requests == 0 and amount
    or { messages = amount.messages + messages, requests = amount.requests + requests }
end

-- How many of a log's entries are no later than a time. Each has this size and begins with its own.
local function countUpTo(time, log, size)
  local low, high = 0, #log / size
  while low < high do
    local middle = floor((low + high) / 2)
    if decode(NUMBER, log, 1 + middle * size) > time then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end
