package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.InvalidConfigurationException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Shows a mistake and its remedy at start-up, in place of a stack trace. */
public final class InvalidConfigurationFailureAnalyzer
    extends AbstractFailureAnalyzer<InvalidConfigurationException> {

  @Override
  protected FailureAnalysis analyze(Throwable rootFailure, InvalidConfigurationException cause) {
    return new FailureAnalysis(
        "The Window Limit configuration has a mistake. " + cause.problem(), cause.remedy(), cause);
  }
}
