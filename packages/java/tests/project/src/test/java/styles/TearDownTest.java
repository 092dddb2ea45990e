package styles;

import static org.junit.jupiter.api.Assertions.assertTrue;

import app.InvoiceLock;
import dev.lockyard.Yard;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A tear-down may delete a lock, in whichever class of the tests it is written. */
class TearDownTest {
    static void leaveALock(Yard yard) {
        try (InvoiceLock lock = new InvoiceLock(yard.uri())) {
            assertTrue(lock.acquire());
        }
    }

    @Nested
    class ByAHelper {
        @AfterEach
        void clean() {
            Cleaner.clean();
        }

        @Test
        void leavesALock(Yard yard) {
            leaveALock(yard);
        }
    }

    @Nested
    @ExtendWith(Cleaner.class)
    class ByAnExtension {
        @Test
        void leavesALock(Yard yard) {
            leaveALock(yard);
        }
    }
}
