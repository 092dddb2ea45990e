package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

class MultiLockTest implements RLockContract {
    private static final String SECOND_NAME = "stock";

    @Override
    public RLock lock(RedissonClient redisson) {
        return redisson.getMultiLock(redisson.getLock(NAME), redisson.getLock(SECOND_NAME));
    }

    @Test
    void itTakesAllOfItsLocksOrNone(Server server) throws Exception {
        Holder both = newRival(server);
        RLock second = Instance.open(server).getLock(SECOND_NAME);
        second.lock();
        assertFalse(both.tryAcquire());
        assertEquals(0, server.observer().exists(NAME));

        second.unlock();
        assertTrue(both.tryAcquire());
        assertEquals(2, server.observer().exists(NAME, SECOND_NAME));
        both.release();
        assertEquals(0, server.observer().exists(NAME, SECOND_NAME));
    }
}
