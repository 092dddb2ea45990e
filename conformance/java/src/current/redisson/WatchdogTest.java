package redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.LockContract;
import harness.Server;
import harness.ServerExtension;
import harness.Waiting;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

/** A lock taken with no lease gets one from the watchdog, which renews it each time a third has gone. */
@ExtendWith(ServerExtension.class)
class WatchdogTest {
    private static Instance start(Server server, Duration lease) {
        return server.closeAfterTest(Instance.start(server, config -> config.setLockWatchdogTimeout(lease.toMillis())));
    }

    /** All kinds at once, so that one wait pays for a lease that a busy machine will not miss. */
    @Test
    void everyKindOfLockIsRenewed(Server server) {
        RedissonClient redisson = start(server, Duration.ofSeconds(9)).redisson();
        List<RLock> locks = List.of(
                redisson.getLock("plain"),
                redisson.getFairLock("fair"),
                redisson.getFencedLock("fenced"),
                redisson.getSpinLock("spin"),
                redisson.getReadWriteLock("read").readLock(),
                redisson.getReadWriteLock("write").writeLock(),
                redisson.getMultiLock(redisson.getLock("left"), redisson.getLock("right")));
        locks.forEach(RLock::lock);
        server.awaitRenewal("plain", "fair", "fenced", "spin", "read", "write", "left", "right");
        locks.forEach(RLock::unlock);
    }

    @Test
    void renewalStopsWhenTheHolderDies(Server server) throws Exception {
        server.draws("leaked-lock");
        RLock heir = Instance.open(server).getLock(LockContract.NAME);
        Instance doomed = start(server, Duration.ofMillis(600));
        server.inNoTime(() -> {
            doomed.redisson().getLock(LockContract.NAME).lock();
            server.kill(doomed);
        });
        assertTrue(heir.tryLock(Waiting.PATIENCE_MS, MILLISECONDS));
        heir.unlock();
    }
}
