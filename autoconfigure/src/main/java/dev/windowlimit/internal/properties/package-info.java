/** Reads and checks {@code window-limit.*}, and finds the application's Redis. */
@NullMarked
package dev.windowlimit.internal.properties;

import org.jspecify.annotations.NullMarked;
