/** Reads values as people write them, and words their mistakes. */
@NullMarked
package dev.windowlimit.internal.config;

import org.jspecify.annotations.NullMarked;
