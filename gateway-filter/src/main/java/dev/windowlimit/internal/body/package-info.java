/** Reads request bodies onto the heap, within a budget. */
@NullMarked
package dev.windowlimit.internal.body;

import org.jspecify.annotations.NullMarked;
