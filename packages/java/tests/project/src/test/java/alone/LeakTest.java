package alone;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import app.InvoiceLock;
import app.Invoices;
import dev.lockyard.Yard;
import org.junit.jupiter.api.Test;

/** A later test might release the lock, so only the end of the run shows the leak. */
class LeakTest {
    @Test
    void leavesItsLock(Yard yard) {
        yard.freezeClock();
        try (InvoiceLock lock = new InvoiceLock(yard.uri())) {
            assertTrue(Invoices.bill(lock, 5));
            assertFalse(Invoices.bill(lock, 0));
        }
    }
}
