package dev.lockyard.internal.run;

import dev.lockyard.internal.server.Control;
import dev.lockyard.internal.server.Endpoints;
import java.util.function.Function;

/** A test that has begun in some yard. */
public final class RunningTest {
    /** How the test went, before the audit has had its say. */
    enum Result {
        PASSED,
        FAILED,
        SKIPPED
    }

    static final String NO_FINDING = "OK";

    public final Endpoints endpoints;
    public final Control control;

    /** Answers {@link #NO_FINDING}, or why the test fails. */
    private final Function<Result, Object> ending;

    RunningTest(Endpoints endpoints, Control control, Function<Result, Object> ending) {
        this.endpoints = endpoints;
        this.control = control;
        this.ending = ending;
    }

    /** Throws if the test drew a finding, did not draw one that it expected, or added a fault that never acted. */
    public void end(boolean hasPassed) {
        Object explanation = ending.apply(hasPassed ? Result.PASSED : Result.FAILED);
        if (!explanation.equals(NO_FINDING)) {
            throw new AuditFailure("\n" + explanation);
        }
    }

    /** What a skipped test staged was bound to come to nothing. Its findings are left to fail the run. */
    public void endAsSkipped() {
        ending.apply(Result.SKIPPED);
    }
}
