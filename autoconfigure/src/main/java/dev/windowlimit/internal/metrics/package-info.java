/** Meters and traces. */
@NullMarked
package dev.windowlimit.internal.metrics;

import org.jspecify.annotations.NullMarked;
