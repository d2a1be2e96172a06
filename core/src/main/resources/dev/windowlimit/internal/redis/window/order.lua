-- The order of service between gateways: by priority, of which 0 is the highest, then by arrival.

local TIER = '>ddd'

-- A queue summary begins with a tier for each priority. The rest is only for the gateways to read.
local function readQueue(summary, seenAt)
  local queue, at = { summary = summary, seenAt = seenAt }, 1
  for priority = 0, 2 do
    local age, messages, requests, rest = decode(TIER, summary, at)
    at, queue[priority] = rest, { oldestAgeMicros = age, messages = messages, requests = requests }
  end
  return queue
end

-- What the waiters need who are ahead in the other gateways' queues.
local function roomToLeave(queues, priority, arrival, unit)
  local amount = 0
  for i = 1, #queues do
    local queue = queues[i]
    for higher = 0, priority - 1 do
      amount = amount + queue[higher][unit]
    end
    if queue.seenAt - queue[priority].oldestAgeMicros < arrival - ORDER_SLACK_MICROS then
      amount = amount + queue[priority][unit]
    end
  end
  return amount
end

-- The others are shown the queue as this call leaves it, headed by the first who got no permit.
local function noteVerdict(tier, age, messages, granted)
  if not tier.headKnown then
    tier.oldestAgeMicros, tier.headKnown = age, not granted
  end
  if granted then
    tier.messages, tier.requests = tier.messages - messages, tier.requests - 1
  end
end

local function summaryOf(queue)
  local tiers = ''
  for priority = 0, 2 do
    local tier = queue[priority]
    tiers = tiers .. encode(TIER, tier.oldestAgeMicros, tier.messages, tier.requests)
  end
  return tiers .. sub(queue.summary, #tiers + 1)
end
