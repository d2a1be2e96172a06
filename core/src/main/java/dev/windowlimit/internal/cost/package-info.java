/** Works out which windows a request needs, and how much of each. */
@NullMarked
package dev.windowlimit.internal.cost;

import org.jspecify.annotations.NullMarked;
