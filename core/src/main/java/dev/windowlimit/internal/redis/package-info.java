/** The script, its formats, and the connection. */
@NullMarked
package dev.windowlimit.internal.redis;

import org.jspecify.annotations.NullMarked;
