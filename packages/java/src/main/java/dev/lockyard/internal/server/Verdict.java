package dev.lockyard.internal.server;

/** What a companion says of the whole run. */
public final class Verdict {
    public static final int HAS_FINDINGS = 66;
    private static final int PASSED = 0;

    public final boolean failsTheRun;
    public final String text;

    Verdict(int status, String output) {
        failsTheRun = status != PASSED;
        boolean isAbnormal = status != PASSED && status != HAS_FINDINGS;
        text = output + (isAbnormal ? "lockyard exited with status " + status + ": the audit is incomplete.\n" : "");
    }
}
