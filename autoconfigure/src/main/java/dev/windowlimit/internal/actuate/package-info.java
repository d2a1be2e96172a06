/** The Actuator endpoint, and the answer to a refresh. */
@NullMarked
package dev.windowlimit.internal.actuate;

import org.jspecify.annotations.NullMarked;
