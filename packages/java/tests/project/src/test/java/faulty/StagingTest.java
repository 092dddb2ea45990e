package faulty;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import app.InvoiceLock;
import app.Invoices;
import dev.lockyard.Lockyard;
import dev.lockyard.Yard;
import java.net.URI;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

/** No test may pass. */
class StagingTest {
    static URI outersServer;

    @BeforeAll
    static void findTheServer(Yard yard) {
        outersServer = yard.uri();
    }

    @Test
    void expectsInVain(Yard yard) {
        yard.expect("double-hold");
    }

    @Test
    void addsAFaultThatNeverActs(Yard yard) {
        yard.before("GETDEL").disconnect();
    }

    @Test
    void isSkipped(Yard yard) {
        yard.expect("double-hold");
        yard.before("GETDEL").disconnect();
        assumeTrue(false);
    }

    @Nested
    @Lockyard(allow = "blind-release")
    class WithOptionsOfItsOwn {
        @Test
        void usesAnotherServer() {
            try (Jedis outers = new Jedis(outersServer, 60_000)) {
                outers.get("stock:1");
            }
        }
    }

    @Nested
    @Lockyard(privateYard = true)
    class InAPrivateYard {
        @Test
        void leavesItsLock(Yard yard) {
            try (InvoiceLock lock = new InvoiceLock(yard.uri())) {
                Invoices.bill(lock, 5);
                Invoices.bill(lock, 0);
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
