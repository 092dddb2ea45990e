package staging;

import app.Transfers;
import dev.lockyard.Yard;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class LockOrderTest {
    @Test
    void aTryLockThatWaitsMakesAnOrder(Yard yard) throws Exception {
        yard.expect("lock-order");
        lockBothWays(yard, "lock:wallet:1", "lock:item:2", 5);
    }

    @Test
    void oneThatDoesNotWaitMakesNone(Yard yard) throws Exception {
        lockBothWays(yard, "lock:seat:1", "lock:fare:2", 0);
    }

    private static void lockBothWays(Yard yard, String one, String other, int waitSeconds) throws Exception {
        Config config = new Config();
        config.useSingleServer().setAddress(yard.uri().toString()).setTimeout(60_000);
        RedissonClient redisson = Redisson.create(config);
        Transfers.lockBoth(redisson.getLock(one), redisson.getLock(other), waitSeconds);
        Transfers.lockBoth(redisson.getLock(other), redisson.getLock(one), waitSeconds);
        redisson.shutdown();
    }
}
