/** Channels, limits and timing, as immutable values. */
@NullMarked
package dev.windowlimit.internal.model;

import org.jspecify.annotations.NullMarked;
