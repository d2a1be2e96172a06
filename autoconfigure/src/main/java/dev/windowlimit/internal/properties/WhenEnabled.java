package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.Values;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Reads {@code window-limit.enabled}. Spring's own condition would take a typing slip for off. */
public final class WhenEnabled implements Condition {

  @Override
  public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
    return Binder.get(context.getEnvironment())
        .bind(WindowLimitProperties.PREFIX + ".enabled", String.class)
        .map(text -> GlobalSettings.SECTION.read("enabled", text, Values::flag))
        .orElseGet(() -> true);
  }
}
