package dev.lockyard.internal.run;

import dev.lockyard.internal.server.Control;
import dev.lockyard.internal.server.Endpoints;
import java.util.function.Supplier;

/** A test that has begun in some yard. */
public final class RunningTest {
    static final String PASSED = "OK";

    public final Endpoints endpoints;
    public final Control control;

    /** Answers {@link #PASSED}, or why the test fails. */
    private final Supplier<Object> ending;

    RunningTest(Endpoints endpoints, Control control, Supplier<Object> ending) {
        this.endpoints = endpoints;
        this.control = control;
        this.ending = ending;
    }

    /** Throws if the test drew a finding, did not draw one that it expected, or added a fault that never acted. */
    public void end() {
        Object explanation = ending.get();
        if (!explanation.equals(PASSED)) {
            throw new AuditFailure("\n" + explanation);
        }
    }
}
