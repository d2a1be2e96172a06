/** What goes back: the provider's reply, for back-off, and the limiter's own answers. */
@NullMarked
package dev.windowlimit.internal.reply;

import org.jspecify.annotations.NullMarked;
