package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.Leases;
import harness.Server;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

class LockTest implements RLockContract {
    @Override
    public RLock lock(RedissonClient redisson, String name) {
        return redisson.getLock(name);
    }

    @Test
    void theLockReportsItsHolderCountAndLease(Server server) throws Exception {
        Holder holder = newRival(server);
        RLock onlooker = newRival(server).lock();
        holder.acquire();
        holder.acquire();
        assertTrue(holder.lock().isHeldByCurrentThread());
        assertEquals(2, holder.lock().getHoldCount());
        assertTrue(onlooker.isLocked());
        assertFalse(onlooker.isHeldByCurrentThread());
        Leases.assertFresh(LONG_LEASE, Duration.ofMillis(onlooker.remainTimeToLive()));

        holder.release();
        holder.release();
        assertFalse(onlooker.isLocked());
    }
}
