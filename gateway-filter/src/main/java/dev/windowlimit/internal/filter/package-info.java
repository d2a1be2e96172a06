/** Takes a request from the filter to the provider, one permit for each attempt. */
@NullMarked
package dev.windowlimit.internal.filter;

import org.jspecify.annotations.NullMarked;
