-- The permits that a gateway may keep and spend with no call. They are in flight like any other,
-- and shrink with the free room, so that they never stand in the way for long.

-- Returns what the gateway may keep, and how much more that is than it has.
local function prefetch(call, shared, nobodyWaits)
  local SHARE = 32 -- a gateway may have this part of the free room
  local has, allowed = call.prefetched, call.wanted
  for i = 1, #shared do
    local rule, unit = shared[i].rule, shared[i].rule.unit
    allowed[unit] = min(allowed[unit], floor((rule.unreserved - shared[i].used + has[unit]) / SHARE))
  end
  if not nobodyWaits or allowed.messages < 2 or allowed.requests < 2 then
    allowed = NONE
  end
  -- What it is to give back stays in flight until it reports that it has.
  local moreMessages, moreRequests = allowed.messages - has.messages, allowed.requests - has.requests
  call.held = plus(call.held, max(moreMessages, 0), max(moreRequests, 0))
  call.prefetched = plus(has, max(moreMessages, 0), max(moreRequests, 0))
  return allowed.messages, allowed.requests, moreMessages, moreRequests
end
