/** Permits, from their grant until their send is reported. */
@NullMarked
package dev.windowlimit.internal.permit;

import org.jspecify.annotations.NullMarked;
