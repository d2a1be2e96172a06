/** Runs each channel: its worker, its calls, and outages. */
@NullMarked
package dev.windowlimit.internal.engine;

import org.jspecify.annotations.NullMarked;
