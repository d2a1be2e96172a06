-- The order of service between gateways: by priority, of which 0 is the highest, and then by turn
-- where both share by weight, or else by arrival.

local TIER = '>ddd'

-- A queue summary begins with a tier for each priority, and may end with the first turn of each.
-- The rest is only for the gateways to read.
local function readQueue(summary, seenAt, byTurn)
  local queue, at = { summary = summary, seenAt = seenAt }, 1
  for priority = 0, 2 do
    local age, messages, requests, rest = decode(TIER, summary, at)
    at, queue[priority] = rest, {
      oldestAgeMicros = age, messages = messages, requests = requests,
      firstTurn = byTurn and decode(NUMBER, summary, #summary - 23 + 8 * priority),
    }
  end
  return queue
end

-- What the waiters need who are ahead in the other gateways' queues: messages, and requests.
local function roomToLeave(queues, priority, arrival, claim)
  local messages, requests = 0, 0
  for i = 1, #queues do
    local queue = queues[i]
    local same = queue[priority]
    local earlier = queue.seenAt - same.oldestAgeMicros < arrival - ORDER_SLACK_MICROS
    if claim and same.firstTurn then
      earlier = same.firstTurn < claim
    end
    for rank = 0, earlier and priority or priority - 1 do
      messages, requests = messages + queue[rank].messages, requests + queue[rank].requests
    end
  end
  return messages, requests
end

-- The others are shown the queue as this call leaves it, headed by the first who got no permit.
local function noteVerdict(tier, age, turn, messages, granted)
  if not tier.headKnown then
    tier.oldestAgeMicros, tier.firstTurn, tier.headKnown = age, turn, not granted
  end
  if granted then
    tier.messages, tier.requests = tier.messages - messages, tier.requests - 1
  end
end

local function summaryOf(queue)
  local tiers, turns = '', ''
  for priority = 0, 2 do
    local tier = queue[priority]
    tiers = tiers .. encode(TIER, tier.oldestAgeMicros, tier.messages, tier.requests)
    turns = tier.firstTurn and turns .. encode(NUMBER, tier.firstTurn) or turns
  end
  return tiers .. sub(queue.summary, #tiers + 1, -#turns - 1) .. turns
end
