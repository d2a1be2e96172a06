/** Finds the values of selectors, and counts the messages of a request. */
@NullMarked
package dev.windowlimit.internal.count;

import org.jspecify.annotations.NullMarked;
