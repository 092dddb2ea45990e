package redisson;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.NeedsLockyard;
import harness.Server;
import harness.ServerExtension;
import harness.Waiting;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RLock;

/** Seven seconds of work, and an unlock that hides an overrun from the program but not from the auditor. */
@NeedsLockyard
@ExtendWith(ServerExtension.class)
class OverrunTest {
    private static boolean unlockIfHeld(RLock lock) {
        boolean held = lock.isHeldByCurrentThread();
        if (held) {
            lock.unlock();
        }
        return held;
    }

    @BeforeEach
    void freeze(Server server) {
        server.yard().send("YARD.CLOCK FREEZE");
    }

    @Test
    void aLeaseOfThreeSecondsIsOverrun(Server server) {
        server.draws("lease-overrun");
        RLock lock = Instance.open(server).getLock("lock:export");
        lock.lock(3, SECONDS);
        server.yard().advance(Duration.ofSeconds(7));
        assertFalse(unlockIfHeld(lock));
    }

    @Test
    void theWatchdogKeepsTheLock(Server server) {
        long leaseMs = 1500;
        Instance instance = Instance.start(server, config -> config.setLockWatchdogTimeout(leaseMs));
        RLock lock = server.closeAfterTest(instance).redisson().getLock("lock:import");
        lock.lock();
        for (int step = 0; step < 5; step++) {
            server.yard().advance(Duration.ofMillis(1400));
            Waiting.until("the watchdog renews", () -> lock.remainTimeToLive() == leaseMs);
        }
        assertTrue(unlockIfHeld(lock));
    }
}
