/** What a sender asks for, and the answer. */
@NullMarked
package dev.windowlimit.policy;

import org.jspecify.annotations.NullMarked;
