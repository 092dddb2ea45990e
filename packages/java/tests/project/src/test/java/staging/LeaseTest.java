package staging;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import app.InvoiceLock;
import dev.lockyard.Lockyard;
import dev.lockyard.Yard;
import java.time.Duration;
import org.junit.jupiter.api.Test;

@Lockyard(privateYard = true)
class LeaseTest {
    @Test
    void aSlowHolderCannotReleaseItsSuccessor(Yard yard) {
        yard.freezeClock();
        yard.expect("lease-overrun");
        yard.expect("double-hold");
        try (InvoiceLock slow = new InvoiceLock(yard.uri()); InvoiceLock next = new InvoiceLock(yard.uri())) {
            assertTrue(slow.acquire());
            yard.advance(Duration.ofMillis(29_999));
            assertFalse(next.acquire());
            yard.advance(Duration.ofMillis(1));
            assertTrue(next.acquire());

            assertFalse(slow.release());
            assertTrue(next.release());
        }
    }
}
