/** Wires the limiter into any Boot application, and the filter into a gateway. */
@NullMarked
package dev.windowlimit.autoconfigure;

import org.jspecify.annotations.NullMarked;
