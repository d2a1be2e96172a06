/** Start-up, the refresh of channels and routes, and shutdown. */
@NullMarked
package dev.windowlimit.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
