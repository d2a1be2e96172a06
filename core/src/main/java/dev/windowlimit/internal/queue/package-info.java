/** Who waits, in which order, and who is refused. */
@NullMarked
package dev.windowlimit.internal.queue;

import org.jspecify.annotations.NullMarked;
