package dev.windowlimit.autoconfigure;

import dev.windowlimit.internal.config.Values;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Reads {@code window-limit.enabled}. Spring's own condition would take a typing slip for off. */
final class Switch {

  private Switch() {}

  private static boolean isOn(ConditionContext context) {
    return Binder.get(context.getEnvironment())
        .bind(WindowLimitProperties.PREFIX + ".enabled", String.class)
        .map(text -> GlobalSettings.SECTION.read("enabled", text, Values::flag))
        .orElseGet(() -> true);
  }

  static final class On implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return isOn(context);
    }
  }

  static final class Off implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return !isOn(context);
    }
  }
}
