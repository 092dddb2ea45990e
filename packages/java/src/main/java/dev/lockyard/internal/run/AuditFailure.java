package dev.lockyard.internal.run;

/** Fails a test or a run. Its message names the lines at fault, so it has no stack trace to bury them. */
final class AuditFailure extends AssertionError {
    private static final long serialVersionUID = 1;

    AuditFailure(String explanation) {
        super(explanation);
        setStackTrace(new StackTraceElement[0]);
    }
}
