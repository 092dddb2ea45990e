package spring;

import java.time.Duration;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

class PubSubRegistryTest implements RegistryContract {
    @Override
    public RedisLockType mode() {
        return RedisLockType.PUB_SUB_LOCK;
    }

    /** Nothing is published when a lease ends, so a waiter finds out only when its own wait is over. */
    @Override
    public void takeOver(RegistryLock heir) throws InterruptedException {
        boolean acquired;
        do {
            acquired = heir.tryAcquire(Duration.ofMillis(50));
        } while (!acquired);
    }
}
