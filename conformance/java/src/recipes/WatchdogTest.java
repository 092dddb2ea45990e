import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class WatchdogTest {
    @RegisterExtension
    final PrivateYard yard = new PrivateYard();

    RedissonClient redisson;
    RLock lock;

    @BeforeEach
    void connect() {
        // A 300 ms lease, renewed every 100 ms of real time. The frozen clock cannot end it by accident.
        Config config = new Config().setLockWatchdogTimeout(300);
        config.useSingleServer().setAddress(yard.uri().toString()).setTimeout(30_000);
        redisson = Redisson.create(config);
        lock = redisson.getLock("lock:report");
    }

    @AfterEach
    void shutDown() {
        redisson.shutdown();
    }

    /** Stops the next renewal on its way in, and answers the rule that holds it. */
    String holdNextRenewal() {
        String rule = yard.send("YARD.FAULT", "ADD", "BEFORE", "EVAL", "HOLD", "KEY", "lock:report").toString();
        assertEquals(1L, yard.send("YARD.FAULT", "WAIT", rule, "30000"));
        return rule;
    }

    @Test
    void theLockOutlivesItsLease() {
        lock.lock();
        for (int round = 0; round < 3; round++) {
            yard.send("YARD.CLOCK", "ADVANCE", "299");
            // The watchdog sends one renewal at a time, so the first is done when the second comes.
            yard.send("YARD.FAULT", "RESUME", holdNextRenewal());
            yard.send("YARD.FAULT", "RESUME", holdNextRenewal());
            assertEquals(300, lock.remainTimeToLive());
        }
        assertTrue(lock.isHeldByCurrentThread());
        lock.unlock();
    }

    @Test
    void aLateRenewalLosesTheLock() {
        yard.send("YARD.AUDIT", "EXPECT", "lease-overrun");
        lock.lock();
        String rule = holdNextRenewal();
        yard.send("YARD.CLOCK", "ADVANCE", "300");
        yard.send("YARD.FAULT", "RESUME", rule);

        assertFalse(lock.isHeldByCurrentThread());
        assertThrows(IllegalMonitorStateException.class, lock::unlock);
    }
}
