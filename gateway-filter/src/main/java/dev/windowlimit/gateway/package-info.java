/** The factory of the {@code WindowLimit} filter. */
@NullMarked
package dev.windowlimit.gateway;

import org.jspecify.annotations.NullMarked;
