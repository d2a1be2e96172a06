package dev.windowlimit.internal.config;

/** A mistake in the configuration. It stops start-up, or keeps a refresh from being applied. */
public final class InvalidConfigurationException extends RuntimeException {

  private static final long serialVersionUID = 1;

  private final String problem;
  private final String remedy;

  /** Takes both parts as whole sentences. */
  public InvalidConfigurationException(String problem, String remedy) {
    super(problem + " " + remedy);
    this.problem = problem;
    this.remedy = remedy;
  }

  /** Where the mistake is, and what was written there. */
  public String problem() {
    return problem;
  }

  /** What to write instead. */
  public String remedy() {
    return remedy;
  }
}
