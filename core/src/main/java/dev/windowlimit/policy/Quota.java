package dev.windowlimit.policy;

import java.util.Map;

/**
 * The state of a request's tightest limit when it was decided.
 *
 * @param limit the limit's name
 * @param available what the request's priority may still use
 * @param seconds the time until more becomes available, rounded up
 * @param cost what the request costs under this limit
 * @param rates the rate of each limit that applies to the request, after overrides, by name
 */
public record Quota(
    String limit, long available, long seconds, long cost, Map<String, Rate> rates) {}
