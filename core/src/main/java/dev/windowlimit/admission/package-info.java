/** The limiter for senders that are not routes. */
@NullMarked
package dev.windowlimit.admission;

import org.jspecify.annotations.NullMarked;
