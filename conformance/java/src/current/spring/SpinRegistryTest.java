package spring;

import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;
import org.springframework.scheduling.concurrent.SimpleAsyncTaskScheduler;

class SpinRegistryTest implements RegistryContract {
    @Override
    public RedisLockType mode() {
        return RedisLockType.SPIN_LOCK;
    }

    /** Both modes share this code, and it takes seconds, so only one of them runs it. */
    @Test
    void aSchedulerRenewsTheLease(Server server) throws Exception {
        SimpleAsyncTaskScheduler scheduler = server.closeAfterTest(new SimpleAsyncTaskScheduler());
        RegistryLock holder = server
                .closeAfterTest(connect(server, registry -> registry.setRenewalTaskScheduler(scheduler)))
                .contender(Duration.ofSeconds(7));
        assertTrue(holder.tryAcquire());
        server.awaitRenewal(key());
        holder.release();
    }
}
