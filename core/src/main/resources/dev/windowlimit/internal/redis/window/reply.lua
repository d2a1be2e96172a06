-- The reply, as one string.

local function replyTo(call, channel, gateways, rules, shared, stores, outcome, replayed)
  local REPLY_HEADER, OTHER_QUEUE, SHARED_WINDOW = '>BBBddddddddddddddI4c0I4c0I4c0I4', '>dI4c0', '>ddI4c0'
  local held = plus(call.held, gateways.othersHeld.messages, gateways.othersHeld.requests)
  local silent, prefetched = gateways.silent, gateways.othersPrefetched
  local memo = memoOf(channel, stores)
  local remembers = channel.now < max(channel.pausedUntil, stores and stores.neededUntil or 0)
  for i = 1, #shared do
    remembers = remembers or shared[i].head
  end
  local reply = {
    encode(REPLY_HEADER, replayed and 1 or 0, remembers and 1 or 0,
      readsFirstRelease(call, channel) and 1 or 0, channel.now, channel.lagMicros,
      silent.messages, silent.requests, gateways.silentUntil,
      channel.freedAt, channel.pausedUntil, channel.closedUntil, held.messages, held.requests,
      prefetched.messages + call.prefetched.messages, prefetched.requests + call.prefetched.requests,
      call.open, gateways.othersOpen,
      #channel.server, channel.server, #memo, memo, #outcome, outcome, #gateways.queues),
  }
  for i = 1, #gateways.queues do
    local queue = gateways.queues[i]
    reply[#reply + 1] = encode(OTHER_QUEUE, queue.seenAt, #queue.summary, queue.summary)
  end
  for i = 1, #rules do
    local window = shared[i]
    reply[#reply + 1] = encode(NUMBER, rules[i].periodEnd)
    if window then
      local oldest = window.head and decode(NUMBER, window.head) or 0
      reply[#reply + 1] = encode(SHARED_WINDOW, window.paceAt, oldest, #window.tail, concat(window.tail))
    end
  end
  return concat(reply)
end
