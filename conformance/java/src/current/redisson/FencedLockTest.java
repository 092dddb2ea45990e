package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import org.junit.jupiter.api.Test;
import org.redisson.api.RFencedLock;
import org.redisson.api.RedissonClient;

class FencedLockTest implements RLockContract {
    @Override
    public RFencedLock lock(RedissonClient redisson, String name) {
        return redisson.getFencedLock(name);
    }

    @Test
    void eachHolderGetsAHigherToken(Server server) {
        RFencedLock first = lock(Instance.open(server), NAME);
        RFencedLock second = lock(Instance.open(server), NAME);
        long earlier = first.lockAndGetToken();
        assertFalse(second.tryLock());
        first.unlock();

        long later = second.lockAndGetToken();
        assertTrue(later > earlier, later + " follows " + earlier);
        assertEquals(later, first.getToken());
        second.unlock();
    }
}
