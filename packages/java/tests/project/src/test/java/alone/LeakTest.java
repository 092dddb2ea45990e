package alone;

import static org.junit.jupiter.api.Assertions.assertTrue;

import app.InvoiceLock;
import dev.lockyard.Yard;
import org.junit.jupiter.api.Test;

/** A later test might release the lock, so only the end of the run shows the leak. */
class LeakTest {
    @Test
    void leavesItsLock(Yard yard) {
        yard.freezeClock();
        try (InvoiceLock lock = new InvoiceLock(yard.uri())) {
            assertTrue(lock.acquire());
            assertTrue(lock.release());
            assertTrue(lock.acquire());
        }
    }
}
