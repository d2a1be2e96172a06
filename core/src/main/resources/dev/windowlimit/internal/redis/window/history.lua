-- How the sends to one caller or recipient are stored: one string of entries, newest first. Each
-- says which of the store's limits it counts for. A header comes first only where the history
-- holds more than one for each entry, or is paced.
--
-- Reporting each send would touch every history twice. Instead an entry is written at the grant's
-- time and stands for a send up to the rule's grace later. The gateway corrects only the entries
-- that went out later or not at all, and lists the grant as open until it has done so. An open
-- grant's entries do not expire.

local HISTORY_HEADER, ENTRY, ENTRY_TIME, ENTRY_SIZE = '>dd', '>I7I2I5', '>I7', 14

-- In a history of this size, entries are joined and the expired ones are cut off.
local LONG_HISTORY = 16 * ENTRY_SIZE

-- Among an entry's limits, this bit says that it also has sends from up to a tick before its time.
local JOINED = 2 ^ 15

-- The sum of the entries, the time of the next paced send, and where the first entry stands.
local function readHeader(history)
  if #history % ENTRY_SIZE == 0 then
    return #history / ENTRY_SIZE, 0, 1
  end
  return decode(HISTORY_HEADER, history)
end

local function withHeader(total, paceAt, entries)
  if paceAt == 0 and total * ENTRY_SIZE == #entries then
    return entries
  end
  return encode(HISTORY_HEADER, total, paceAt) .. entries
end

-- Where the newest entry stands that is no later than a time.
local function positionOf(history, first, time)
  local low, high, middle = 0, (#history - first + 1) / ENTRY_SIZE, 0
  while low < high do
    if decode(ENTRY_TIME, history, first + middle * ENTRY_SIZE) > time then
      low = middle + 1
    else
      high = middle
    end
    middle = floor((low + high) / 2)
  end
  return first + low * ENTRY_SIZE
end

-- If an entry may hold an open grant, the latest time at which that can have been sent, or else 0.
local function openUntil(openGrants, time, tick)
  local latest = 0
  for i = 1, #openGrants do
    local ids = openGrants[i].ids
    local count = countUpTo(time, ids, 8)
    if count > 0 and time - decode(NUMBER, ids, count * 8 - 7) < tick then
      latest = max(latest, openGrants[i].sentBy)
    end
  end
  return latest
end

-- Entries after liveFrom count under a rule. Those after heldFrom do too, if their grant is open.
local function setCutoffs(rule, resetAt, openGrants)
  local heldFrom = rule.cutoff - rule.graceMicros
  rule.liveFrom, rule.openGrants = max(heldFrom, resetAt), openGrants
  for i = 1, #openGrants do
    if openGrants[i].sentBy > rule.cutoff then
      heldFrom = min(heldFrom, decode(NUMBER, openGrants[i].ids) - 1)
    end
  end
  rule.heldFrom = max(heldFrom, resetAt)
end

local function isHeld(rule, time, limits)
  return time > rule.heldFrom
    and openUntil(rule.openGrants, time, limits >= JOINED and rule.tickMicros or 1) > rule.cutoff
end

-- Cuts off what no longer counts under a rule. Also returns the oldest time that does, if any.
local function trim(history, rule)
  local total, paceAt, first = readHeader(history)
  local last, held, oldest = #history, '', nil
  while last > first do
    local time, limits, amount = decode(ENTRY, history, last - ENTRY_SIZE + 1)
    if time > rule.liveFrom then
      oldest = oldest or time
      break
    elseif isHeld(rule, time, limits) then
      held, oldest = sub(history, last - ENTRY_SIZE + 1, last) .. held, oldest or time
    else
      total = total - amount
    end
    last = last - ENTRY_SIZE
  end
  if last + #held < #history then
    history = withHeader(total, paceAt, sub(history, first, last) .. held)
  end
  return history, oldest
end

-- Adds up what counts under a rule, from the newest entry on, and stops once that is above the
-- most. Returns the sum, and the time of the last entry in it, if any.
local function tally(history, rule, most)
  local bit, liveFrom, heldFrom = rule.bit, rule.liveFrom, rule.heldFrom
  local sum, oldest = 0, nil
  for at = #history % ENTRY_SIZE == 0 and 1 or 17, #history, ENTRY_SIZE do
    local time, limits, amount = decode(ENTRY, history, at)
    if time <= heldFrom or sum > most then
      break
    elseif limits % (2 * bit) >= bit and (time > liveFrom or isHeld(rule, time, limits)) then
      sum, oldest = sum + amount, time
    end
  end
  return sum, oldest
end

-- Whether a send may be stored at a later time under all of these rules, which bounds a history's
-- length. Near a period's end it may not, since an open grant could no longer be told by its time.
local function mayMove(rules, time, later)
  for i = 1, #rules do
    local rule = rules[i]
    if rule.periodEnd == 0 then
      if ceil(time / rule.tickMicros) ~= ceil(later / rule.tickMicros) then
        return false
      end
    elseif later > rule.periodEnd - LINGER_MICROS or (time > rule.liveFrom) ~= (later > rule.liveFrom) then
      return time == later
    end
  end
  return true
end

local function insert(history, rules, limits, time, amount, newPaceAt)
  local total, paceAt, first = readHeader(history)
  local at = positionOf(history, first, time)
  local rest, joined = at, 0
  if #history >= LONG_HISTORY then
    for beside = max(first, at - ENTRY_SIZE), min(at, #history - ENTRY_SIZE + 1), ENTRY_SIZE do
      local itsTime, itsLimits, itsAmount = decode(ENTRY, history, beside)
      if itsLimits % JOINED == limits and mayMove(rules, min(time, itsTime), max(time, itsTime)) then
        at, rest, time, joined = beside, beside + ENTRY_SIZE, max(time, itsTime), itsAmount
        limits = limits + JOINED
        break
      end
    end
  end
  return withHeader(total + amount, newPaceAt or paceAt, (at > first and sub(history, first, at - 1) or '')
    .. encode(ENTRY, time, limits, joined + amount) .. (rest > 1 and sub(history, rest) or history))
end

-- Takes a grant's amount out of the entries that it can have been joined to.
local function withdraw(history, rules, limits, grant, amount)
  local total, paceAt, first = readHeader(history)
  for at = positionOf(history, first, grant - 1) - ENTRY_SIZE, first, -ENTRY_SIZE do
    local time, itsLimits, booked = decode(ENTRY, history, at)
    if amount == 0 or not mayMove(rules, grant, time) then
      break
    elseif itsLimits == limits + JOINED or itsLimits == limits and time == grant then
      local taken = min(booked, amount)
      local left = booked > taken and encode(ENTRY, time, itsLimits, booked - taken) or ''
      history = sub(history, 1, at - 1) .. left .. sub(history, at + ENTRY_SIZE)
      total, amount = total - taken, amount - taken
    end
  end
  return withHeader(total, paceAt, sub(history, first))
end
