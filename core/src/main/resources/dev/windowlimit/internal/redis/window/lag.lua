-- The lag: how long before its reply a send counts. A reply that took 30 ms longer than the fastest
-- can have arrived 30 ms late at most, so the lag is the fastest reply time. Too long a lag is
-- unsafe, so it is zero until traffic has been steady for long enough to warm up the connections.

local function learnLag(call, channel)
  local REPLY_TIMES = '>ddddddddd'
  local FEWEST_REPLIES = 16 -- fewer say too little about how fast a reply can be
  local UNKNOWN = 1e15 -- the fastest of no replies
  local WARM_WINDOWS, SECOND_MICROS = 3, 1e6
  local now, warmUp = channel.now, WARM_WINDOWS * max(call.shortestWindowMicros, SECOND_MICROS)
  local steadyFrom, lastReplyAt, recentFrom, replies, took, fastest, olderReplies, olderTook, olderFastest =
    decode(REPLY_TIMES, channel.replyTimes ~= '' and channel.replyTimes
      or encode(REPLY_TIMES, 0, 0, 0, 0, 0, UNKNOWN, 0, 0, UNKNOWN))
  if now > lastReplyAt + warmUp + SECOND_MICROS then
    steadyFrom = now
  end
  if now > recentFrom + REPLY_MEMORY_MICROS then
    if now > recentFrom + 2 * REPLY_MEMORY_MICROS then
      replies, took, fastest = 0, 0, UNKNOWN
    end
    olderReplies, olderTook, olderFastest = replies, took, fastest
    recentFrom, replies, took, fastest = now, 0, 0, UNKNOWN
  end
  if call.replies > 0 then
    lastReplyAt, fastest = now, min(fastest, call.fastestMicros)
    replies, took = replies + call.replies, took + call.tookMicros
  end
  channel.replyTimes = encode(REPLY_TIMES, steadyFrom, lastReplyAt, recentFrom,
    replies, took, fastest, olderReplies, olderTook, olderFastest)

  local count, least = replies + olderReplies, min(fastest, olderFastest)
  if lastReplyAt >= steadyFrom + warmUp and count >= FEWEST_REPLIES and least ~= UNKNOWN then
    -- Among few and uneven replies, the fastest possible one has probably not been seen.
    local doubt = 20 * max(0, (took + olderTook) / count - least) / count
    channel.lagMicros = max(0, min(floor(least - doubt), call.shortestWindowMicros))
  end
end

-- When the sends of this call count. A calendar period ends at the same moment for all, however
-- long the way to the provider is, so there nothing is dated back.
local function sentAt(rule, call, channel)
  return channel.now - (rule.periodEnd > 0 and 0 or min(channel.lagMicros, call.longestLagMicros))
end
