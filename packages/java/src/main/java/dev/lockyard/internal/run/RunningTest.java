package dev.lockyard.internal.run;

import dev.lockyard.internal.server.Control;
import dev.lockyard.internal.server.Endpoints;
import java.util.function.Function;

/** A test that has begun in some yard. */
public final class RunningTest {
    static final String PASSED = "OK";

    public final Endpoints endpoints;
    public final Control control;

    /** Is told whether to judge the test. Answers {@link #PASSED}, or why it fails. */
    private final Function<Boolean, Object> ending;

    RunningTest(Endpoints endpoints, Control control, Function<Boolean, Object> ending) {
        this.endpoints = endpoints;
        this.control = control;
        this.ending = ending;
    }

    /** Throws if the test drew a finding, did not draw one that it expected, or added a fault that never acted. */
    public void end() {
        Object explanation = ending.apply(true);
        if (!explanation.equals(PASSED)) {
            throw new AuditFailure("\n" + explanation);
        }
    }

    /** What a skipped test staged was bound to come to nothing. Its findings are left to fail the run. */
    public void endAsSkipped() {
        ending.apply(false);
    }
}
