/** Reads a route's arguments. */
@NullMarked
package dev.windowlimit.internal.route;

import org.jspecify.annotations.NullMarked;
