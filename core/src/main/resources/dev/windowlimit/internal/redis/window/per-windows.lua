-- The per windows of one call: one for each caller or recipient. Their keys follow the shared
-- logs', in the order in which the corrections and then the asks use them.

-- Makes the call's corrections, and returns what the later steps need.
local function settlePerWindows(call, channel, rules, openGrants)
  local now, nextKey = channel.now, call.sharedCount + 2
  -- A call can have thousands, so a window is no table, but the first index at which its key
  -- stands. What is granted is added up beside the log, which is then copied only once.
  local indexOf, logs, ruleOf, stored, used, oldestOf, paceOf = {}, {}, {}, {}, {}, {}, {}
  local corrected, shown = {}, {}
  local windows, amounts, count, tightest = {}, {}, 0, 0 -- of the ask that was checked last
  for i = call.sharedCount + 1, #rules do
    rules[i].perCutoff = max(rules[i].cutoff - rules[i].graceMicros, channel.resetAt)
  end

  -- Takes the window's log from Redis, unless a changed one is given.
  local function loadWindow(window, rule, given)
    local HEADER_AND_TIME = '>ddI4d'
    local log = given or redis.call('GET', KEYS[window]) or EMPTY_LOG
    local total, paceAt, compactAt, oldest = 0, 0, 0, now
    if #log > FIRST_ENTRY then
      total, paceAt, compactAt, oldest = decode(HEADER_AND_TIME, log)
    end
    indexOf[KEYS[window]], logs[window], ruleOf[window] = window, log, rule
    stored[window], used[window], oldestOf[window] = total, total, oldest
    if rule.intervalMicros > 0 then
      -- As in a shared window, a slot that a slower rate has set is brought forward.
      local newest = total > 0 and decode(NUMBER, log, #log - ENTRY_SIZE + 1) or 0
      paceOf[window] = min(paceAt, newest + total * rule.intervalMicros)
      if paceOf[window] < paceAt then
        logs[window] = encode(PER_HEADER, total, paceOf[window], compactAt) .. sub(log, FIRST_ENTRY)
      end
    end
    if not given and oldest <= rule.perCutoff then
      loadWindow(window, rule, trim(logs[window], rule, channel.resetAt, openGrants))
    end
    return window
  end

  local CORRECTION, position = '>I4ddBB', 1
  while position < #call.corrections do
    local number, grant, amount, sent, queueable, rest = decode(CORRECTION, call.corrections, position)
    local rule = rules[number]
    local window = indexOf[KEYS[nextKey]] or loadWindow(nextKey, rule)
    -- A gateway's record outlasts its open grants. Without one, this call may have been here before.
    local log = channel.state[call.field] and withdraw(logs[window], grant, amount) or logs[window]
    if sent == 1 then
      log = insert(log, rule, openGrants, sentAt(rule, call, channel) - rule.graceMicros, amount)
    elseif queueable == 1 then
      channel.freedAt = now
    end
    loadWindow(window, rule, log)
    corrected[window], nextKey, position = true, nextKey + 1, rest
  end

  -- Reads an ask's windows, which come in runs that share a rule and an amount. Returns whether it
  -- may go and all have room, and where the next ask begins.
  local function check(text, at, runs, priority, fits)
    local RUN = '>I4dI4'
    local n, leastRoom = 0, 1e300
    for _ = 1, runs do
      local number, amount, length, rest = decode(RUN, text, at)
      local rule = rules[number]
      local capacity, paced = priority == 0 and rule.limit or rule.unreserved, rule.intervalMicros > 0
      for i = nextKey, nextKey + length - 1 do
        local window = indexOf[KEYS[i]] or loadWindow(i, rule)
        if ruleOf[window] ~= rule then
          -- A correction has read it, under the rule from before a refresh.
          loadWindow(window, rule, logs[window])
        end
        local room = (capacity - used[window]) / amount
        n = n + 1
        windows[n], amounts[n] = window, amount
        if room < 1 or (paced and paceOf[window] > now) then
          fits, shown[window] = false, true
        elseif room < leastRoom then
          tightest, leastRoom = n, room
        end
      end
      nextKey, at = nextKey + length, rest
    end
    count = n
    return fits, at
  end

  -- Charges the ask that was checked last, and returns its verdict.
  local function charge(arrival)
    local PER_VERDICT = '>BI4dd'
    for i = 1, count do
      local window = windows[i]
      used[window] = used[window] + amounts[i]
      if paceOf[window] then
        paceOf[window] = nextPacedSend(ruleOf[window], paceOf[window], arrival, amounts[i], now)
      end
    end
    return encode(PER_VERDICT, 1, tightest - 1, used[windows[tightest]], oldestOf[windows[tightest]])
  end

  -- Has the reply show the first windows of that ask, besides those that were full.
  local function show(first)
    for i = 1, first do
      shown[windows[i]] = true
    end
  end

  local function write()
    -- Neighbours often have the same history, most often none, and so the same new log.
    local before, added, afterRule, after
    for i = call.sharedCount + 2, #KEYS do
      local log, rule = logs[i], ruleOf[i]
      local amount = log and used[i] - stored[i] or 0
      if amount > 0 then
        if log ~= before or amount ~= added or rule ~= afterRule or paceOf[i] then
          before, added, afterRule = log, amount, rule
          after = append(log, rule, openGrants, now, amount, paceOf[i])
        end
        logs[i] = after
        redis.call('SET', KEYS[i], after, 'PX', rule.lifeMillis)
      elseif corrected[i] and #log < FIRST_ENTRY then
        redis.call('DEL', KEYS[i])
      elseif corrected[i] then
        redis.call('SET', KEYS[i], log, 'PX', rule.lifeMillis)
      elseif shown[i] and used[i] > 0 then
        -- The key may have been written for a shorter window, and must last as the refusal says.
        redis.call('PEXPIRE', KEYS[i], rule.lifeMillis)
      end
    end
  end

  return { check = check, charge = charge, show = show, write = write, shown = shown, logs = logs }
end
