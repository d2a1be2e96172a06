-- How a per window is stored: one string, of a header and entries, oldest first.
--
-- Reporting each send would touch every key twice. Instead an entry is written at the grant's
-- time and stands for a send up to the rule's grace later. The gateway corrects only the entries
-- that went out later or not at all, and lists the grant as open until it has done so. An open
-- grant's entries do not expire.

local PER_HEADER, PER_ENTRY, FIRST_ENTRY, ENTRY_SIZE = '>ddI4', '>dd', 21, 16
local EMPTY_LOG = encode(PER_HEADER, 0, 0, 16)

-- The latest time at which an open grant's permits can have been sent, or nil if it is not open.
local function openUntil(openGrants, grant)
  for i = 1, #openGrants do
    local open = openGrants[i]
    open.oldest = open.oldest or decode(NUMBER, open.ids)
    if grant >= open.oldest and find(open.ids, encode(NUMBER, grant), 1, true) then
      return open.sentBy
    end
  end
end

local function trim(log, rule, resetAt, openGrants)
  local total, paceAt, compactAt, at = decode(PER_HEADER, log)
  local kept = ''
  while at < #log do
    local time, amount = decode(PER_ENTRY, log, at)
    if time > rule.perCutoff then
      break
    elseif time > resetAt and openGrants[1] and (openUntil(openGrants, time) or 0) > rule.cutoff then
      kept = kept .. encode(PER_ENTRY, time, amount)
    else
      total = total - amount
    end
    at = at + ENTRY_SIZE
  end
  return total == 0 and EMPTY_LOG or encode(PER_HEADER, total, paceAt, compactAt) .. kept .. sub(log, at)
end

local function append(log, rule, openGrants, time, amount, newPaceAt)
  local HEADER_ENTRIES_AND_ENTRY = '>ddI4c0dd'
  local total, paceAt, compactAt = decode(PER_HEADER, log)
  local entries = sub(log, FIRST_ENTRY)
  if #entries > compactAt * ENTRY_SIZE then
    -- Settled entries that round to the same time are joined, so that the log's length is bounded.
    local joined, lastSlot, carried = {}, nil, 0
    for at = 1, #entries, ENTRY_SIZE do
      local itsTime, itsAmount = decode(PER_ENTRY, entries, at)
      local slot = not openUntil(openGrants, itsTime) and roundUp(rule, itsTime + rule.graceMicros)
      local joins = slot and slot == lastSlot
      lastSlot, carried = slot, joins and carried + itsAmount or itsAmount
      joined[joins and #joined or #joined + 1] = encode(PER_ENTRY, itsTime, carried)
    end
    entries, compactAt = concat(joined), 16 + floor(#joined * 1.25)
  end
  return encode(HEADER_ENTRIES_AND_ENTRY, total + amount, newPaceAt or paceAt, compactAt, entries,
    time, amount)
end

-- A send that is dated back goes behind the entries that are no later than it.
local function insert(log, rule, openGrants, time, amount)
  local at = FIRST_ENTRY + countUpTo(time, log, FIRST_ENTRY, ENTRY_SIZE) * ENTRY_SIZE
  if at > #log then
    return append(log, rule, openGrants, time, amount)
  end
  local total, afterTotal = decode(NUMBER, log)
  return encode(NUMBER, total + amount) .. sub(log, afterTotal, at - 1)
    .. encode(PER_ENTRY, time, amount) .. sub(log, at)
end

local function withdraw(log, grant, amount)
  local at = find(log, encode(NUMBER, grant), FIRST_ENTRY, true)
  if not at or (at - FIRST_ENTRY) % ENTRY_SIZE ~= 0 then
    return log
  end
  local total, afterTotal = decode(NUMBER, log)
  local _, booked = decode(PER_ENTRY, log, at)
  return encode(NUMBER, total - min(booked, amount)) .. sub(log, afterTotal, at - 1)
    .. (booked > amount and encode(PER_ENTRY, grant, booked - amount) or '') .. sub(log, at + ENTRY_SIZE)
end
