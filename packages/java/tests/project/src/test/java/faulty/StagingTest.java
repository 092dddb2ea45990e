package faulty;

import app.InvoiceLock;
import dev.lockyard.Lockyard;
import dev.lockyard.Yard;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** Each test must fail. */
class StagingTest {
    @Test
    void expectsInVain(Yard yard) {
        yard.expect("double-hold");
    }

    @Test
    void addsAFaultThatNeverActs(Yard yard) {
        yard.before("GETDEL").disconnect();
    }

    @Nested
    @Lockyard(privateYard = true)
    class InAPrivateYard {
        @Test
        void leavesItsLock(Yard yard) {
            try (InvoiceLock lock = new InvoiceLock(yard.uri())) {
                lock.acquire();
            }
        }
    }

    @Nested
    @Lockyard(flags = "--no-such-flag")
    class WithABadFlag {
        @Test
        void neverRuns() {}
    }
}
