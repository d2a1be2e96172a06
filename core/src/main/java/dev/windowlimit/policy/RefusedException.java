package dev.windowlimit.policy;

/** Carries a {@link Refusal}. It has no stack trace: refusals are routine, and come in floods. */
public final class RefusedException extends RuntimeException {

  private static final long serialVersionUID = 1;

  private final transient Refusal refusal;

  /** Wraps a refusal. */
  public RefusedException(Refusal refusal) {
    super(refusal.detail(), null, false, false);
    this.refusal = refusal;
  }

  /** Wraps a refusal that sending the same request again does not mend. */
  public RefusedException(Refusal.Reason reason, String detail) {
    this(Refusal.of(reason, detail));
  }

  /** Why the request was refused. */
  public Refusal refusal() {
    return refusal;
  }
}
