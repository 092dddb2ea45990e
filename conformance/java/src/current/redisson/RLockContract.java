package redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import contract.Client;
import contract.Contender;
import contract.ReentryContract;
import contract.StrangerContract;
import contract.WaiterContract;
import harness.Server;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import org.redisson.RedissonWriteLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** What all of Redisson's exclusive locks do. They renew by the watchdog, which has its own test. */
interface RLockContract
        extends StrangerContract<RLockContract.Holder>,
                ReentryContract<RLockContract.Holder>,
                WaiterContract<RLockContract.Holder> {

    record Holder(RLock lock, Duration lease) implements Contender {
        private static final long WAKE_UP_MS = 1000;

        @Override
        public boolean tryAcquire() throws InterruptedException {
            return lock.tryLock(0, lease.toMillis(), MILLISECONDS);
        }

        @Override
        public void acquire() throws InterruptedException {
            lock.lockInterruptibly(lease.toMillis(), MILLISECONDS);
        }

        /**
         * A write lock's release wakes only the threads that are asleep by then. One that has just been refused misses
         * it, and would sleep for the whole lease, on Redis too.
         */
        @Override
        public void contend() throws InterruptedException {
            if (lock instanceof RedissonWriteLock) {
                boolean isHeld;
                do {
                    isHeld = lock.tryLock(WAKE_UP_MS, lease.toMillis(), MILLISECONDS);
                } while (!isHeld);
            } else {
                acquire();
            }
        }

        @Override
        public void release() {
            lock.unlock();
        }

        @Override
        public void assertReleaseRefused() {
            Throwable refusal = assertThrows(RuntimeException.class, lock::unlock);
            // A multi-lock wraps its members' refusal.
            assertInstanceOf(
                    IllegalMonitorStateException.class,
                    refusal instanceof CompletionException ? refusal.getCause() : refusal);
        }
    }

    RLock lock(RedissonClient redisson, String name);

    default void configure(Config config) {}

    @Override
    default Client<Holder> connect(Server server) {
        Instance instance = Instance.start(server, this::configure);
        return new Client<>((name, lease) -> new Holder(lock(instance.redisson(), name), lease), instance::close);
    }
}
