package staging;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.lockyard.Pause;
import dev.lockyard.Yard;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class WatchdogTest {
    RedissonClient redisson;
    RLock lock;

    @BeforeEach
    void connect(Yard yard) {
        // A 300 ms lease, renewed every 100 ms of real time. The frozen clock cannot end it by accident.
        yard.freezeClock();
        Config config = new Config().setLockWatchdogTimeout(300);
        config.useSingleServer().setAddress(yard.uri().toString()).setTimeout(60_000);
        redisson = Redisson.create(config);
        lock = redisson.getLock("lock:report");
    }

    @AfterEach
    void shutDown() {
        redisson.shutdown();
    }

    @Test
    void theLockOutlivesItsLease(Yard yard) {
        lock.lock();
        for (int round = 0; round < 3; round++) {
            yard.advance(Duration.ofMillis(299));
            // The watchdog sends one renewal at a time, so the first is done when the second comes.
            try (Pause second = yard.before("EVAL").key("lock:report").skip(1).pause()) {
                second.await();
                assertEquals(300, lock.remainTimeToLive());
            }
        }
        lock.unlock();
    }

    @Test
    void aLateRenewalLosesTheLock(Yard yard) {
        yard.expect("lease-overrun");
        lock.lock();
        try (Pause renewal = yard.before("EVAL").key("lock:report").pause()) {
            renewal.await();
            yard.advance(Duration.ofMillis(300));
        }
        assertFalse(lock.isHeldByCurrentThread());
        assertThrows(IllegalMonitorStateException.class, lock::unlock);
    }
}
