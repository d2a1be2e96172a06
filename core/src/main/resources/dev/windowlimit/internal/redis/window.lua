-- One gateway's turn on one channel: settle what it sent, then decide everything it asks for.
--
-- Guarantee: a permit occupies its windows from the moment it is granted until one whole window
-- (plus the margin) after its send counts. That is the lag before its gateway reports it, or the
-- end of that gateway's lease.
-- A permit is granted only if every one of its windows has room, and then it is charged to all.
--
-- KEYS[1]  the channel's state, a hash: 'channel', 'pace:<log key>', and 'gateway:<id>' records
-- KEYS[..] a list for each shared limit, oldest first, of entries (time, total before, total after)
-- KEYS[..] a string for each correction, then for each own window of each ask: a header
--          (total, next paced send, size at which to compact) and entries (time, amount)
-- ARGV     gateway id, the server it knows, header, rules, corrections, asks, backlog,
--          open grants, and for tests a time to use instead of the server's
-- Reply    one string. Call.java writes the arguments and Reply.java reads the reply.
--
-- Numbers travel as big-endian doubles, and times are microseconds. An amount is a pair:
-- [1] messages, [2] requests. Nothing is written until all is decided, and the first write is one
-- that a full server refuses, so a call takes effect whole or not at all.

local LEASE = 12e6 -- outlasts a 10 s stall that begins just before a renewal
local BACKLOG_LIFE = 3e5 -- a gateway that has gone quiet holds nobody up for longer
local STOCK_LIFE = 1.5e5 -- permits taken ahead are spent or given back within this time
local STOCK_SHARE = 32 -- a gateway may take ahead this part of the free room
local ORDER_SLACK = 3e4 -- arrivals this close need no order, so gateways need not take turns
local CATCH_UP = 5e4 -- a paced send may take a slot that it missed by this much
local LINGER = 6e7 -- keys outlive their window by this, for permits that are long in flight
local SILENCE = 7.5e5 -- a gateway that holds permits and has not called for this long may be dead
local MEMORY = 1.2e8 -- a reply is remembered for one to two times this long
local FEWEST_REPLIES = 16 -- fewer say too little about how fast a reply can be
local UNKNOWN = 1e15 -- the fastest of no replies

local RECORD = '>ddddddI4c0I4c0I4c0'
local OWN_HEADER, FIRST_ENTRY, ENTRY_SIZE = '>ddI4', 21, 16

local encode, decode = struct.pack, struct.unpack
local sub, find, concat = string.sub, string.find, table.concat
local min, max, floor, ceil = math.min, math.max, math.floor, math.ceil

local myField, knownServer, myOpenGrants = 'gateway:' .. ARGV[1], ARGV[2], ARGV[8]
local sequence, lastSeen, sharedCount, longestSpan, recovery, pauseFor, resume, reset,
  sentMessages, sentRequests, heldMessages, heldRequests,
  stockMessages, stockRequests, wantedMessages, wantedRequests,
  shortestWindow, reportLag, newReplies, newTook, newFastest =
  decode('>ddddddddddddddddddddd', ARGV[3])

local function millis(micros)
  return string.format('%d', ceil(micros / 1000))
end

---------------------------------------------------------------------------------------------------
-- The channel's state and clock

local state = {}
local fields = redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do
  state[fields[i]] = fields[i + 1]
end

-- A server that refuses INFO gives no id; then only missing state shows that history was lost.
local server = ''
local info = redis.pcall('INFO', 'server')
if type(info) == 'string' then
  local _, label = find(info, 'run_id:', 1, true)
  server = label and sub(info, label + 1, label + 16) or ''
end

local previous, skew, pausedUntil, closedUntil, resetAt, storedServer = 0, 0, 0, 0, 0, server
local lastSentAt, freedAt = 0, 0 -- the last report of a send, and of room given back to an own window
local runFrom, runTo = 0, 0 -- the end of the last lull, and the last reply since
local recentFrom, replies, took, fastest = 0, 0, 0, UNKNOWN -- the replies of up to one MEMORY
local olderReplies, olderTook, olderFastest = 0, 0, UNKNOWN -- and those of the one before
if state.channel then
  local rest
  previous, skew, pausedUntil, closedUntil, resetAt, storedServer, rest =
    decode('>dddddI4c0', state.channel)
  lastSentAt = previous
  -- The first release ends the record here.
  if rest < #state.channel then
    lastSentAt, freedAt, runFrom, runTo, recentFrom, replies, took, fastest,
      olderReplies, olderTook, olderFastest = decode('>ddddddddddd', state.channel, rest)
  end
end

local wall = tonumber(ARGV[9])
if not wall then
  local time = redis.call('TIME')
  wall = time[1] * 1e6 + time[2]
end
-- When the server's clock steps back, ours goes on from where it was.
if wall + skew < previous - 1000 then
  skew = previous - wall
end
-- No two calls share a time, so the time also names this call's grant.
local now = max(wall + skew, previous + 1)

-- A call that was carried out before, whose reply was lost, gets the same outcome again.
local replayed, outcome, forgotten = false, '', now < lastSeen + LEASE
if state[myField] then
  local storedSequence, _, messages, requests, spareMessages, spareRequests, storedOutcome =
    decode(RECORD, state[myField])
  forgotten = storedSequence < sequence - 1
  if storedSequence >= sequence then
    replayed, outcome, heldMessages, heldRequests = true, storedOutcome, messages, requests
    sentMessages, sentRequests, stockMessages, stockRequests = 0, 0, spareMessages, spareRequests
  end
end

if not replayed then
  -- Another server, or one that has forgotten the last call, may not know of recent sends.
  local suspect = forgotten or (knownServer ~= '' and knownServer ~= server)
  local unhandled = closedUntil <= lastSeen and (lastSeen > 0 or not state.channel)
  if storedServer ~= server or (suspect and unhandled) then
    closedUntil = now + recovery
  end
  if resume == 1 then
    pausedUntil = 0
  end
  if pauseFor > 0 then
    pausedUntil = max(pausedUntil, now + pauseFor)
  end
  if reset == 1 then
    resetAt, freedAt, sentMessages, sentRequests = now - 1, now, 0, 0
  end
end
local wiping = reset == 1 and not replayed

---------------------------------------------------------------------------------------------------
-- The lag: how long before its reply a send counts. A reply that took 30 ms longer than the fastest
-- can have arrived 30 ms late at most, so the lag is the fastest reply time. Too long a lag is
-- unsafe, so it is zero until traffic has been steady for long enough to warm up the connections.

local function learnLag()
  local warmUp = 3 * max(shortestWindow, 1e6)
  if now > runTo + warmUp + 1e6 then
    runFrom = now
  end
  if now > recentFrom + MEMORY then
    if now > recentFrom + 2 * MEMORY then
      replies, took, fastest = 0, 0, UNKNOWN
    end
    olderReplies, olderTook, olderFastest = replies, took, fastest
    recentFrom, replies, took, fastest = now, 0, 0, UNKNOWN
  end
  if newReplies > 0 and not replayed then
    runTo, replies, took, fastest = now, replies + newReplies, took + newTook, min(fastest, newFastest)
  end
  local count, least = replies + olderReplies, min(fastest, olderFastest)
  if runTo < runFrom + warmUp or count < FEWEST_REPLIES or least == UNKNOWN then
    return 0
  end
  -- Among few and uneven replies, the fastest possible one has probably not been seen.
  local doubt = 20 * max(0, (took + olderTook) / count - least) / count
  return max(0, min(floor(least - doubt), shortestWindow))
end

local lag = learnLag()

-- When the sends of this call count. A calendar period ends at the same moment for all, however
-- long the way to the provider is, so there nothing is dated back.
local function sentAt(rule)
  return rule.periodEnd > 0 and now or now - min(lag, reportLag)
end

---------------------------------------------------------------------------------------------------
-- The other gateways

local held = { heldMessages, heldRequests } -- permits in flight, on all gateways
local othersStock = { 0, 0 }
local lapsed, lapsedAt = { 0, 0 }, 0 -- a silent gateway's permits count as sent at its lease's end
local silent, silentUntil = { 0, 0 }, 0 -- held by gateways that may be dead, and their lease's end
local rivals = {} -- gateways with a backlog
local openGrants = {} -- { ids, oldest id, latest time at which they can have been sent }
local writes, removals = {}, {} -- to the state

local function noteOpen(ids, latest)
  if ids ~= '' then
    openGrants[#openGrants + 1] = { ids, (decode('>d', ids)), latest }
  end
end
noteOpen(myOpenGrants, now)

for field, record in pairs(state) do
  if field ~= myField and sub(field, 1, 8) == 'gateway:' then
    local itsSequence, seenAt, messages, requests, spareMessages, spareRequests, itsOutcome, open,
      backlog = decode(RECORD, record)
    local leaseEnd = seenAt + LEASE
    noteOpen(open, min(now, leaseEnd))
    if now < leaseEnd then
      held[1], held[2] = held[1] + messages, held[2] + requests
      if now > seenAt + SILENCE and messages + requests > 0 then
        silent[1], silent[2] = silent[1] + messages, silent[2] + requests
        silentUntil = max(silentUntil, leaseEnd)
      elseif now < seenAt + STOCK_LIFE then
        othersStock[1], othersStock[2] =
          othersStock[1] + spareMessages, othersStock[2] + spareRequests
      end
      if backlog ~= '' and now < seenAt + BACKLOG_LIFE then
        rivals[#rivals + 1] = { seenAt = seenAt, text = backlog, decode('>ddddddddd', backlog) }
      end
    else
      local holding = messages + requests > 0
      if holding then
        lapsed[1], lapsed[2] = lapsed[1] + messages, lapsed[2] + requests
        lapsedAt = max(lapsedAt, leaseEnd)
      end
      if open == '' or now > leaseEnd + longestSpan then
        removals[#removals + 1] = field
      elseif holding then
        writes[field] =
          encode(RECORD, itsSequence, seenAt, 0, 0, 0, 0, #itsOutcome, itsOutcome, #open, open, 0, '')
      end
    end
  end
end

-- The room to leave for other gateways' waiters. A backlog holds, for each priority from the
-- highest (0), its oldest waiter's age, its messages and its requests.
local function roomToLeave(priority, arrival, unit)
  local amount = 0
  for i = 1, #rivals do
    local rival = rivals[i]
    for higher = 0, priority - 1 do
      amount = amount + rival[higher * 3 + 1 + unit]
    end
    if rival.seenAt - rival[priority * 3 + 1] < arrival - ORDER_SLACK then
      amount = amount + rival[priority * 3 + 1 + unit]
    end
  end
  return amount
end

---------------------------------------------------------------------------------------------------
-- Rules: the shared limits first, then the rates of the own windows in this call

local rules = {}
do
  local text, at = ARGV[4], 1
  while at < #text do
    local limit, reserve, unit, span, margin, tick, grace, interval, cursor, keptFor, a, b, c, d
    limit, reserve, unit, span, margin, tick, grace, interval, cursor, keptFor, a, b, c, d, at =
      decode('>dddddddddddddd', text, at)
    -- A send counts while its time is after the cutoff.
    local cutoff, periodEnd, life = now - span, 0, span + tick + LINGER
    if a > 0 then
      -- Calendar periods: the gateway gives four boundaries around its own idea of now.
      local starts, ends = b, c
      if wall < b then
        starts, ends = a, b
      elseif wall >= c then
        starts, ends = c, d
      end
      cutoff, periodEnd = starts + skew - margin, ends + skew
      life = ends - wall + LINGER + (ends - wall < LINGER and span or 0)
    end
    rules[#rules + 1] = {
      limit = limit, reserve = reserve, unit = unit, margin = margin, tick = tick, grace = grace,
      interval = interval, cursor = cursor, cutoff = cutoff, periodEnd = periodEnd,
      life = max(life, keptFor + LINGER), ownCutoff = max(cutoff - grace, resetAt), used = 0,
      paceAt = 0, entries = false, head = false, expired = 0, storedCount = 0, replaced = wiping,
    }
  end
end

local function capacity(rule, priority)
  return priority == 0 and rule.limit or rule.limit - rule.reserve
end

-- Rounding send times up bounds a log's length. A calendar period needs one entry, but a send
-- within the margin of its end may arrive in either period and counts in both.
local function roundUp(rule, time)
  if rule.periodEnd > 0 and time <= rule.periodEnd - rule.margin then
    return rule.periodEnd - rule.margin
  end
  return ceil(time / rule.tick) * rule.tick
end

local function nextPacedSend(rule, paceAt, arrival, amount)
  return max(paceAt, arrival, now - CATCH_UP) + amount * rule.interval
end

---------------------------------------------------------------------------------------------------
-- Shared windows. Running totals make their use the difference of two entries.

local function logSend(rule, time, amount)
  if amount == 0 or time <= rule.cutoff then
    return
  end
  local entries, stamp, before, after = rule.entries, roundUp(rule, time), 0, 0
  local last = #entries
  if last > 0 then
    local lastStamp
    lastStamp, before, after = decode('>ddd', entries[last])
    if stamp <= lastStamp then
      stamp, last = lastStamp, last - 1
    else
      before = after
    end
  end
  entries[last + 1] = encode('>ddd', stamp, before, after + amount)
  rule.changedFrom = rule.changedFrom or last + 1
  rule.head = rule.head or entries[1]
end

-- The position of the first entry after a time, or one past the last.
local function firstAfter(entries, time)
  local low, high = 1, #entries + 1
  while low < high do
    local middle = floor((low + high) / 2)
    if decode('>d', entries[middle]) > time then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end

-- Reads both ends of a log, a few entries at first and more only if those are not enough: the
-- front up to the first live entry, and the back from where the gateway's copy of the log ends.
local function readLog(index, rule)
  local count, entries, first = 4
  repeat
    entries = redis.call('LRANGE', KEYS[index], '0', count - 1)
    first, count = firstAfter(entries, rule.cutoff), count * 8
  until entries[first] or #entries < count / 8
  rule.expired, rule.head = first - 1, entries[first] or false
  if not rule.head then
    return {}
  end
  count = 4
  repeat
    entries = redis.call('LRANGE', KEYS[index], -count, '-1')
    first, count = firstAfter(entries, max(rule.cursor - 1, rule.cutoff)), count * 8
  until first > 1 or #entries < count / 8
  if rule.cursor > rule.cutoff and not (entries[first] and decode('>d', entries[first]) == rule.cursor) then
    -- The copy is of a log that has since been reset or lost.
    return redis.call('LRANGE', KEYS[index], rule.expired, '-1')
  end
  local wanted = {}
  for i = first, #entries do
    wanted[#wanted + 1] = entries[i]
  end
  return wanted
end

-- Writes a log anew whose times were rounded up for a longer window, as far as the end of a month.
local function redate(index, rule)
  local stored = redis.call('LRANGE', KEYS[index], '0', '-1')
  rule.entries, rule.head, rule.expired, rule.storedCount, rule.replaced = {}, false, 0, 0, true
  for n = 1, #stored do
    local stamp, before, after = decode('>ddd', stored[n])
    logSend(rule, min(stamp, lastSentAt), after - before)
  end
end

for i = 1, sharedCount do
  local rule = rules[i]
  local tail = wiping and {} or readLog(i + 1, rule)
  rule.entries, rule.storedCount = tail, #tail
  if tail[1] and decode('>d', tail[#tail]) > roundUp(rule, now) then
    redate(i + 1, rule)
  end
  logSend(rule, lapsedAt, lapsed[rule.unit])
  logSend(rule, sentAt(rule), rule.unit == 1 and sentMessages or sentRequests)
  if rule.head then
    rule.used = decode('>d', rule.entries[#rule.entries], 17) - decode('>d', rule.head, 9)
  end
end
if sentMessages + sentRequests + lapsedAt > 0 then
  lastSentAt = now
end

for i = 1, sharedCount do
  local rule = rules[i]
  local pace = rule.interval > 0 and not wiping and state['pace:' .. KEYS[i + 1]]
  if pace then
    -- Only a slower rate, before a refresh, can have put the next slot later than this.
    local inFlight = held[rule.unit]
    local latest = (inFlight > 0 and now or lastSentAt) + (rule.used + inFlight) * rule.interval
    rule.paceAt = min(decode('>d', pace), latest)
  end
end

local function sharedHaveRoom(priority, arrival, messages)
  for i = 1, sharedCount do
    local rule = rules[i]
    local unit = rule.unit
    local ahead = rivals[1] and roomToLeave(priority, arrival, unit) or 0
    if rule.used + held[unit] + ahead + (unit == 1 and messages or 1) > capacity(rule, priority) then
      return false
    end
    if rule.interval > 0 and nextPacedSend(rule, rule.paceAt, arrival, ahead) > now then
      return false
    end
  end
  return true
end

local function chargeShared(arrival, messages)
  held[1], held[2] = held[1] + messages, held[2] + 1
  for i = 1, sharedCount do
    local rule = rules[i]
    if rule.interval > 0 then
      rule.paceAt = nextPacedSend(rule, rule.paceAt, arrival, rule.unit == 1 and messages or 1)
      writes['pace:' .. KEYS[i + 1]] = encode('>d', rule.paceAt)
    end
  end
end

---------------------------------------------------------------------------------------------------
-- Own windows: one for each caller or recipient.
--
-- Reporting each send would touch every key twice. Instead an entry is written at the grant's
-- time and stands for a send up to the rule's grace later. The gateway corrects only the entries
-- that went out later or not at all, and lists the grant as open until it has done so. An open
-- grant's entries do not expire.

local EMPTY = encode(OWN_HEADER, 0, 0, 16)
local firstOwn = sharedCount + 2

-- A window is known by the first index at which its key stands. What a call grants is added up
-- beside the log, which is then copied once, however many asks share it.
local indexOf = {}
local logs, ruleOf, stored, used, oldestOf, paceOf = {}, {}, {}, {}, {}, {}
local corrected, shown = {}, {}

local function latestSend(grant)
  for i = 1, #openGrants do
    local open = openGrants[i]
    if grant >= open[2] and find(open[1], encode('>d', grant), 1, true) then
      return open[3]
    end
  end
end

local function trim(log, rule)
  local total, paceAt, compactAt, at = decode(OWN_HEADER, log)
  local kept = ''
  while at < #log do
    local time, amount = decode('>dd', log, at)
    if time > rule.ownCutoff then
      break
    elseif time > resetAt and openGrants[1] and (latestSend(time) or 0) > rule.cutoff then
      kept = kept .. encode('>dd', time, amount)
    else
      total = total - amount
    end
    at = at + ENTRY_SIZE
  end
  if total == 0 then
    return EMPTY
  end
  return encode('>ddI4c0c0', total, paceAt, compactAt, kept, sub(log, at))
end

local function keep(window, log, rule)
  local total, paceAt, oldest, _ = 0, 0, now, nil
  if #log > FIRST_ENTRY then
    total, paceAt, _, oldest = decode('>ddI4d', log)
  end
  logs[window], ruleOf[window], stored[window], used[window], oldestOf[window] =
    log, rule, total, total, oldest
  if rule.interval > 0 then
    -- As in a shared window, a slot that a slower rate has set is brought forward.
    local latest = total > 0 and decode('>d', log, #log - ENTRY_SIZE + 1) + total * rule.interval or 0
    if paceAt > latest then
      paceAt, logs[window] = latest, encode('>ddc0', total, latest, sub(log, 17))
    end
    paceOf[window] = paceAt
  end
end

local function read(index, rule)
  indexOf[KEYS[index]] = index
  keep(index, redis.call('GET', KEYS[index]) or EMPTY, rule)
  if oldestOf[index] <= rule.ownCutoff then
    keep(index, trim(logs[index], rule), rule)
  end
  return index
end

-- Joins settled entries that round to the same time.
local function compact(log, rule)
  local joined, lastSlot, carried = {}, nil, 0
  for at = FIRST_ENTRY, #log, ENTRY_SIZE do
    local time, amount = decode('>dd', log, at)
    local slot = not latestSend(time) and roundUp(rule, time + rule.grace)
    if slot and slot == lastSlot then
      carried = carried + amount
      joined[#joined] = encode('>dd', time, carried)
    else
      carried = amount
      joined[#joined + 1] = encode('>dd', time, amount)
    end
    lastSlot = slot
  end
  return concat(joined), 16 + floor(#joined * 1.25)
end

local function append(log, rule, time, amount, newPaceAt)
  local total, paceAt, compactAt = decode(OWN_HEADER, log)
  local entries
  if #log > compactAt * ENTRY_SIZE + FIRST_ENTRY then
    entries, compactAt = compact(log, rule)
  else
    entries = sub(log, FIRST_ENTRY)
  end
  return encode('>ddI4c0dd', total + amount, newPaceAt or paceAt, compactAt, entries, time, amount)
end

-- A send that is dated back goes behind the entries that are no later than it.
local function insert(log, rule, time, amount)
  local low, high = 0, (#log - FIRST_ENTRY + 1) / ENTRY_SIZE
  while low < high do
    local middle = floor((low + high) / 2)
    if decode('>d', log, FIRST_ENTRY + middle * ENTRY_SIZE) > time then
      high = middle
    else
      low = middle + 1
    end
  end
  local at = FIRST_ENTRY + low * ENTRY_SIZE
  if at > #log then
    return append(log, rule, time, amount)
  end
  return encode('>dc0ddc0', decode('>d', log) + amount, sub(log, 9, at - 1), time, amount, sub(log, at))
end

local function withdraw(log, grant, amount)
  local at = find(log, encode('>d', grant), FIRST_ENTRY, true)
  if not at or (at - FIRST_ENTRY) % ENTRY_SIZE ~= 0 then
    return log
  end
  local total, paceAt, compactAt = decode(OWN_HEADER, log)
  local booked = decode('>d', log, at + 8)
  local rest = booked > amount and encode('>dd', grant, booked - amount) or ''
  return encode('>ddI4c0c0c0', total - min(booked, amount), paceAt, compactAt,
    sub(log, FIRST_ENTRY, at - 1), rest, sub(log, at + ENTRY_SIZE))
end

---------------------------------------------------------------------------------------------------
-- The decision

local backlog = ARGV[7]

local function correct(index)
  local text, at = ARGV[5], 1
  while at < #text do
    local number, grant, amount, sent, queueable
    number, grant, amount, sent, queueable, at = decode('>I4ddBB', text, at)
    local rule = rules[number]
    local window = indexOf[KEYS[index]] or read(index, rule)
    -- A gateway's record outlasts its open grants. Without one, this call may have been here before.
    local log = state[myField] and withdraw(logs[window], grant, amount) or logs[window]
    if sent == 1 then
      log = insert(log, rule, sentAt(rule) - rule.grace, amount)
    elseif queueable == 1 then
      freedAt = now
    end
    keep(window, log, rule)
    corrected[window], index = true, index + 1
  end
  return index
end

-- Asks come in their order of service. Returns their verdicts and whether all were granted.
local function decide(index, open)
  local text, at, verdicts, allGranted = ARGV[6], 1, {}, true
  local mine = backlog ~= '' and { decode('>ddddddddd', backlog) }
  local headKnown, grantIsOpen = {}, false
  local windows, amounts = {}, {} -- of the ask at hand
  while at < #text do
    local priority, eligible, waits, queued, watched, age, messages, queueable, runs
    priority, eligible, waits, queued, watched, age, messages, queueable, runs, at =
      decode('>BBBBBddI4I4', text, at)
    local arrival, fits = now - age, open and eligible == 1

    -- Its own windows come in runs that share a rule and an amount.
    local count, tightest, leastRoom = 0, 0, 1e300
    for _ = 1, runs do
      local number, amount, length
      number, amount, length, at = decode('>I4dI4', text, at)
      local rule = rules[number]
      local most = capacity(rule, priority)
      for i = index, index + length - 1 do
        local window = indexOf[KEYS[i]] or read(i, rule)
        if ruleOf[window] ~= rule then
          -- A correction has read it, under the rule from before a refresh.
          keep(window, logs[window], rule)
        end
        local room = (most - used[window]) / amount
        count = count + 1
        windows[count], amounts[count] = window, amount
        if room < 1 or (rule.interval > 0 and paceOf[window] > now) then
          fits, shown[window] = false, true
        elseif room < leastRoom then
          tightest, leastRoom = count, room
        end
      end
      index = index + length
    end

    if fits and sharedCount > 0 and not sharedHaveRoom(priority, arrival, messages) then
      -- Nobody passes a waiter, however little they need.
      fits, open = false, waits == 0
    end
    local verdict = '\0'
    if fits then
      chargeShared(arrival, messages)
      for i = 1, count do
        local window = windows[i]
        used[window] = used[window] + amounts[i]
        if paceOf[window] then
          paceOf[window] = nextPacedSend(ruleOf[window], paceOf[window], arrival, amounts[i])
        end
      end
      verdict = '\1'
      if count > 0 then
        local window = windows[tightest]
        verdict, grantIsOpen = encode('>BI4dd', 1, tightest - 1, used[window], oldestOf[window]), true
      end
    end
    verdicts[#verdicts + 1], allGranted = verdict, allGranted and fits
    if watched == 1 or not fits then
      for i = 1, queueable do
        shown[windows[i]] = true
      end
    end

    -- The others are shown the queue as this call leaves it.
    if queued == 1 then
      local slot = priority * 3
      if not headKnown[priority] then
        mine[slot + 1], headKnown[priority] = age, not fits
      end
      if fits then
        mine[slot + 2], mine[slot + 3] = mine[slot + 2] - messages, mine[slot + 3] - 1
      end
    end
  end
  if mine then
    backlog = encode('>dddddddddc0', mine[1], mine[2], mine[3], mine[4], mine[5], mine[6],
      mine[7], mine[8], mine[9], sub(backlog, 73))
  end
  if grantIsOpen then
    myOpenGrants = myOpenGrants .. encode('>d', now)
  end
  return concat(verdicts), allGranted
end

-- The permits that the gateway may keep ahead and spend with no call. They are in flight like any
-- other, and shrink with the free room, so that they never stand in the way for long.
local function allowedStock()
  local allowed, stock = { wantedMessages, wantedRequests }, { stockMessages, stockRequests }
  for i = 1, sharedCount do
    local rule = rules[i]
    local unit = rule.unit
    local free = rule.limit - rule.reserve - rule.used - held[unit] + stock[unit]
    allowed[unit] = min(allowed[unit], floor(free / STOCK_SHARE))
  end
  if allowed[1] < 2 or allowed[2] < 2 then
    return 0, 0
  end
  return allowed[1], allowed[2]
end

if not replayed then
  local open = now >= max(pausedUntil, closedUntil)
  local othersMessages, othersRequests = held[1] - heldMessages, held[2] - heldRequests
  local verdicts, allGranted = decide(correct(firstOwn), open)
  local messages, requests = 0, 0
  if open and allGranted and not rivals[1] then
    messages, requests = allowedStock()
  end
  local moreMessages, moreRequests = messages - stockMessages, requests - stockRequests
  held[1], held[2] = held[1] + max(moreMessages, 0), held[2] + max(moreRequests, 0)
  outcome = encode('>ddddd', now, messages, requests, moreMessages, moreRequests) .. verdicts
  stockMessages, stockRequests = max(messages, stockMessages), max(requests, stockRequests)
  local record = encode(RECORD, sequence, now, held[1] - othersMessages, held[2] - othersRequests,
    stockMessages, stockRequests, #outcome, outcome, #myOpenGrants, myOpenGrants, #backlog, backlog)

  -------------------------------------------------------------------------------------------------
  -- The writes

  redis.call('HSET', KEYS[1], myField, record, 'channel',
    encode('>dddddI4c0ddddddddddd', now, skew, pausedUntil, closedUntil, resetAt, #server, server,
      lastSentAt, freedAt, runFrom, runTo, recentFrom, replies, took, fastest,
      olderReplies, olderTook, olderFastest))
  redis.call('PEXPIRE', KEYS[1], millis(max(longestSpan, pausedUntil - now) + LEASE + LINGER))
  for field, value in pairs(writes) do
    redis.call('HSET', KEYS[1], field, value)
  end
  for i = 1, #removals do
    redis.call('HDEL', KEYS[1], removals[i])
  end

  for i = 1, sharedCount do
    local rule = rules[i]
    if rule.replaced then
      redis.call('DEL', KEYS[i + 1])
    end
    if rule.expired > 0 then
      redis.call('LTRIM', KEYS[i + 1], rule.expired, '-1')
    end
    if rule.changedFrom then
      for n = rule.changedFrom, #rule.entries do
        if n == rule.storedCount then
          redis.call('LSET', KEYS[i + 1], '-1', rule.entries[n])
        else
          redis.call('RPUSH', KEYS[i + 1], rule.entries[n])
        end
      end
    end
    -- Also with no new entry, since the window may have been made longer.
    if rule.head then
      redis.call('PEXPIRE', KEYS[i + 1], millis(rule.life))
    end
  end

  -- Neighbours often have the same history, most often none, and so the same new log.
  local before, added, afterRule, after
  for i = firstOwn, #KEYS do
    local log, rule = logs[i], ruleOf[i]
    local amount = log and used[i] - stored[i] or 0
    if amount > 0 then
      if log ~= before or amount ~= added or rule ~= afterRule or paceOf[i] then
        before, added, afterRule, after = log, amount, rule, append(log, rule, now, amount, paceOf[i])
      end
      log = after
      logs[i] = log
    end
    if amount > 0 or corrected[i] then
      if #log < FIRST_ENTRY then
        redis.call('DEL', KEYS[i])
      else
        rule.lifeText = rule.lifeText or millis(rule.life)
        redis.call('SET', KEYS[i], log, 'PX', rule.lifeText)
      end
    elseif shown[i] and used[i] > 0 then
      -- The key may have been written for a shorter window, and must last as the refusal says.
      rule.lifeText = rule.lifeText or millis(rule.life)
      redis.call('PEXPIRE', KEYS[i], rule.lifeText)
    end
  end
end

---------------------------------------------------------------------------------------------------
-- The reply

local reply = {
  encode('>BddddddddddddI4c0I4c0I4', replayed and 1 or 0, now, lag, silent[1], silent[2], silentUntil,
    freedAt, pausedUntil, closedUntil, held[1], held[2],
    othersStock[1] + stockMessages, othersStock[2] + stockRequests,
    #server, server, #outcome, outcome, #rivals),
}
for i = 1, #rivals do
  reply[#reply + 1] = encode('>dI4c0', rivals[i].seenAt, #rivals[i].text, rivals[i].text)
end
for i = 1, #rules do
  local rule = rules[i]
  reply[#reply + 1] = encode('>d', rule.periodEnd)
  if i <= sharedCount then
    reply[#reply + 1] = encode('>ddI4c0', rule.paceAt, rule.head and decode('>d', rule.head) or 0,
      #rule.entries, concat(rule.entries))
  end
end
local size = #reply
for window in pairs(shown) do
  reply[size + 1], reply[size + 2], size = encode('>I4I4', window, #logs[window]), logs[window], size + 2
end
return concat(reply)
