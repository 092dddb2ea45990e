package spring;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.RenewableContender;
import java.time.Duration;
import java.util.ConcurrentModificationException;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.support.locks.DistributedLock;

/** A lock from Spring Integration's RedisLockRegistry. */
final class RegistryLock implements RenewableContender {
    private final RedisLockRegistry registry;
    private final String name;
    private final DistributedLock lock;
    private final Duration lease;

    RegistryLock(RedisLockRegistry registry, String name, Duration lease) {
        this.registry = registry;
        this.name = name;
        this.lock = registry.obtain(name);
        this.lease = lease;
    }

    @Override
    public boolean tryAcquire() throws InterruptedException {
        return tryAcquire(Duration.ZERO);
    }

    boolean tryAcquire(Duration wait) throws InterruptedException {
        return lock.tryLock(wait, lease);
    }

    @Override
    public void acquire() {
        lock.lock(lease);
    }

    @Override
    public boolean renew(Duration newLease) {
        try {
            registry.renewLock(name, newLease);
            return true;
        } catch (IllegalStateException refused) {
            return false;
        }
    }

    @Override
    public void release() {
        lock.unlock();
    }

    /** The registry itself turns away one who never held the lock; the server, one whose lease has ended. */
    @Override
    public void assertReleaseRefused() {
        RuntimeException refusal = assertThrows(RuntimeException.class, lock::unlock);
        assertTrue(
                refusal instanceof IllegalStateException || refusal instanceof ConcurrentModificationException,
                refusal::toString);
    }
}
