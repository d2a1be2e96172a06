-- The per windows of one call. A window is a history as one rule sees it. A call can have
-- thousands, so a history is known by its number, and they come in runs of numbers that share a
-- kind and an amount. A kind is the rules that one entry counts for.

local function readKinds(call, rules, at)
  local kinds, count = {}, decode('>I4', call.histories, at)
  at = at + 4
  for i = 1, count do
    local kind, length = { limits = 0, added = {} }, decode('>I4', call.histories, at)
    for k = 1, length do
      local number = decode('>I4', call.histories, at + 4 * k)
      local rule = rules[number]
      rule.number, rule.kinds = number, rule.kinds or {}
      rule.kinds[#rule.kinds + 1] = kind
      kind[k], kind.limits, kind.isCap = rule, kind.limits + rule.bit, rule.store.capsRecipients
    end
    kinds[i], at = kind, at + 4 * length + 4
  end
  return kinds, at
end

local function correct(call, channel, kinds, histories, changed)
  local CORRECTION, at = '>I4dI4I4dB', 1
  while at < #call.corrections do
    local number, amount, from, to, grant, sent, rest = decode(CORRECTION, call.corrections, at)
    local kind, limitsAt = kinds[number], {}
    for k = 1, sent == 1 and #kind or 0 do
      -- A cap with a longer grace than the late one keeps its time, which may be just after a reset.
      local time = max(grant, sentAt(kind[k], call, channel) - kind[k].graceMicros)
      limitsAt[time] = (limitsAt[time] or 0) + kind[k].bit
    end
    -- Otherwise the entry may be gone, or this call may have been here before.
    local booked = channel.state[call.field] and grant >= channel.era and grant > channel.resetAt
    for h = from, to do
      local history = booked and withdraw(histories[h], kind, kind.limits, grant, amount) or histories[h]
      for time, limits in pairs(limitsAt) do
        history = insert(history, kind, limits, time, amount)
      end
      histories[h], changed[h] = history, true
    end
    if sent == 0 and not kind.isCap then
      channel.freedAt = channel.now
    end
    at = rest
  end
end

-- Makes the call's corrections, and returns what the later steps need.
local function settlePerWindows(call, channel, rules, stores, openGrants)
  local now, INFINITE = channel.now, 1e300
  for i = call.sharedCount + 1, #rules do
    setCutoffs(rules[i], channel.resetAt, openGrants)
  end
  local kinds, historiesAt = readKinds(call, rules, stores.rest)
  local histories, writeHistories = loadHistories(call, channel, stores, historiesAt, openGrants)
  local changed = {}
  correct(call, channel, kinds, histories, changed)

  -- What is granted is added up in its kind, so that a history is copied only once.
  local function addedTo(h, rule)
    local sum, itsKinds = 0, rule.kinds
    for i = 1, #itsKinds do
      sum = sum + (itsKinds[i].added[h] or 0)
    end
    return sum
  end

  -- The first release's keys come last, one for each rule and history of each run of the asks.
  local oldKey = readsFirstRelease(call, channel) and #KEYS - call.firstReleaseKeys
  local views = {}
  local function viewOf(h, rule)
    if not oldKey then
      return histories[h]
    end
    oldKey = oldKey + 1
    local name = KEYS[oldKey]
    views[name] = views[name] or withFirstRelease(histories[h], oldKey, rule, channel.resetAt)
    return views[name]
  end

  -- Of the ask that was checked last: its runs, and its fullest window.
  local runs, runCount = {}, 0
  local leastRoom, tightest, tightestRule, tightestUsed, tightestSince

  -- A caller's store has one limit, so its window is all that is left of the history once trimmed.
  local settled, paceOf, pacedTo = {}, {}, {}
  local function settleCaller(h, rule)
    local view, oldest = trim(histories[h], rule)
    histories[h] = view
    if oldKey then
      view, oldest = trim(viewOf(h, rule), rule)
    end
    local total, paceAt, first = readHeader(view)
    if rule.intervalMicros > 0 then
      -- As in a shared window, a slot that a slower rate has set is brought forward.
      local newest = total > 0 and decode(ENTRY_TIME, view, first) or 0
      paceOf[h] = min(paceAt, newest + total * rule.intervalMicros)
    end
    settled[h] = { total, oldest or now, view }
    return settled[h]
  end

  local awaited = {}
  local function checkCaller(h, kind, priority, waits, amount, ordinal)
    local history, rule = histories[h], kind[1]
    local size = #history
    local used = size / ENTRY_SIZE
    local since = size > 0 and decode(ENTRY_TIME, history, size - ENTRY_SIZE + 1) or now
    local plain = size % ENTRY_SIZE == 0 and since > rule.liveFrom and rule.intervalMicros == 0
    if not plain or oldKey or settled[h] then
      if oldKey and settled[h] then
        oldKey = oldKey + 1
      end
      local window = settled[h] or settleCaller(h, rule)
      used, since = window[1], window[2]
    end
    used = used + (kind.added[h] or 0)
    local room = ((priority == 0 and rule.limit or rule.unreserved) - used) / amount
    if room < leastRoom then
      leastRoom, tightest, tightestRule = room, ordinal, rule
      tightestUsed, tightestSince = used + amount, since
    end
    if room >= 1 and (paceOf[h] or 0) <= now then
      return not awaited[h]
    end
    -- As in a shared window, nobody passes a waiter, however little they need.
    awaited[h] = awaited[h] or waits == 1
    return false
  end

  -- Of the ask that was checked last: the recipients over a cap, and each such cap's worst window.
  local capped, worst
  local function checkCap(from, to, rule, capacity, amount, ordinal)
    local heldFrom, known = rule.heldFrom, rule.known or {}
    rule.known = known
    -- With no header, each entry is one send. If the entry at this offset has expired or is not
    -- there, the window has room, and more than the fullest so far.
    local edge = oldKey and -1 or floor(capacity - max(leastRoom, 1) * amount) * ENTRY_SIZE
    for h = from, to do
      local history = histories[h]
      local size = #history
      if size % ENTRY_SIZE ~= 0 or changed[h]
        or size > edge and (edge < 0 or decode(ENTRY_TIME, history, edge + 1) > heldFrom) then
        -- The recipients of one campaign have the same history.
        local view, added = viewOf(h, rule), changed[h] and addedTo(h, rule) or 0
        local count = known[view] or { tally(view, rule, INFINITE) }
        local used, since = count[1] + added, count[2] or now
        local room = (capacity - used) / amount
        known[view] = count
        if room < 1 then
          if used + amount - capacity > 1 then
            local most = capacity - amount - added
            since = most >= 0 and select(2, tally(view, rule, most)) or now
          end
          capped, worst = capped or {}, worst or {}
          capped[ordinal + h - from] = true
          if not worst[rule] or since > worst[rule].since then
            worst[rule] = { since = since, used = used, amount = amount }
          end
        end
        if room < leastRoom then
          leastRoom, tightest, tightestRule = room, ordinal + h - from, rule
          tightestUsed, tightestSince = used + amount, since
          edge = oldKey and -1 or floor(capacity - max(room, 1) * amount) * ENTRY_SIZE
        end
      end
    end
  end

  local cappedAsks = {}
  local function noteCapped(ask, windows)
    local CAPPED_ASK, FULL_CAP = '>I4I4c0I4c0', '>I4ddd'
    local marks, caps = {}, ''
    for i = 1, windows do
      marks[i] = capped[i - 1] and '\1' or '\0'
    end
    for number = 1, #rules do
      local window = worst[rules[number]]
      caps = window and caps .. encode(FULL_CAP, number, window.amount, window.used, window.since) or caps
    end
    cappedAsks[#cappedAsks + 1] = encode(CAPPED_ASK, ask, windows, concat(marks), #caps, caps)
  end

  -- Reads an ask's runs. Returns whether all of their windows have room, and where the next ask begins.
  local function check(ask, text, at, count, priority, waits)
    local RUN = '>I4dI4I4'
    local fits, ordinal = true, 0
    runCount, leastRoom, capped, worst = count, INFINITE, nil, nil
    for i = 4, 4 * count, 4 do
      local number, amount, from, to, rest = decode(RUN, text, at)
      local kind = kinds[number]
      runs[i - 3], runs[i - 2], runs[i - 1], runs[i] = kind, amount, from, to
      if kind.isCap then
        for k = 1, #kind do
          checkCap(from, to, kind[k], priority == 0 and kind[k].limit or kind[k].unreserved, amount, ordinal)
        end
      else
        fits = checkCaller(from, kind, priority, waits, amount, ordinal) and fits
      end
      ordinal, at = ordinal + to - from + 1, rest
    end
    if capped then
      noteCapped(ask, ordinal)
    end
    return fits and not capped, at
  end

  -- Charges the ask that was checked last, and notes its fullest window for the reply.
  local fullest, fullestSize = {}, 0
  local function charge(arrival)
    for i = 4, 4 * runCount, 4 do
      local kind, amount, from = runs[i - 3], runs[i - 2], runs[i - 1]
      local added = kind.added
      for h = from, runs[i] do
        added[h], changed[h] = (added[h] or 0) + amount, true
      end
      if paceOf[from] then
        paceOf[from] = nextPacedSend(kind[1], paceOf[from], arrival, amount, now)
        pacedTo[from] = paceOf[from]
      end
    end
    local at = fullestSize
    fullest[at + 1], fullest[at + 2] = tightest, tightestRule.number
    fullest[at + 3], fullest[at + 4], fullestSize = tightestUsed, tightestSince, at + 4
  end

  -- Has the reply show the callers' windows of that ask.
  local shown = {}
  local function show()
    for i = 4, 4 * runCount, 4 do
      local kind = runs[i - 3]
      if not kind.isCap then
        shown[runs[i - 1]] = kind[1]
      end
    end
  end

  local function reply()
    local FULLEST, SHOWN_WINDOW = 'I4I4I5I7', '>I4I4ddI4c0'
    local parts = {
      encode('>' .. string.rep(FULLEST, fullestSize / 4), unpack(fullest)),
      encode('>I4', #cappedAsks), concat(cappedAsks),
    }
    for h, rule in pairs(shown) do
      local view = settled[h] and settled[h][3] or histories[h]
      local entries = sub(view, (select(3, readHeader(view))))
      parts[#parts + 1] =
        encode(SHOWN_WINDOW, h, rule.number, paceOf[h] or 0, addedTo(h, rule), #entries, entries)
    end
    return concat(parts)
  end

  local function write()
    for i = 1, #kinds do
      local kind, rule = kinds[i], kinds[i][1]
      local single, isCap = encode(ENTRY, now, kind.limits, 1), kind.isCap
      -- A caller's history is already trimmed, and no entry this old can be joined to a new one.
      local apartUntil = not isCap and rule.periodEnd == 0 and now - rule.tickMicros
      local before, beforeAmount, after
      for h, amount in pairs(kind.added) do
        local history = histories[h]
        local size = #history
        if amount == 1 and size % ENTRY_SIZE == 0 and not pacedTo[h]
          and (size < LONG_HISTORY or apartUntil and decode(ENTRY_TIME, history) <= apartUntil) then
          histories[h] = single .. history
        else
          if history ~= before or amount ~= beforeAmount or pacedTo[h] then
            local kept = isCap and size >= LONG_HISTORY and trim(history, rule.store) or history
            before, beforeAmount = history, amount
            after = insert(kept, kind, kind.limits, now, amount, pacedTo[h])
          end
          histories[h] = after
        end
      end
    end
    writeHistories(changed)
  end

  return { check = check, charge = charge, show = show, reply = reply, write = write }
end
