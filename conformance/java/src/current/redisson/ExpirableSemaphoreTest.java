package redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import contract.Client;
import contract.RenewableContender;
import contract.RenewalContract;
import contract.StrangerContract;
import contract.WaiterContract;
import harness.Background;
import harness.Server;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.redisson.api.RPermitExpirableSemaphore;

/** Its permits have ids and leases, so with one permit it meets a lock's contracts. */
class ExpirableSemaphoreTest
        implements StrangerContract<ExpirableSemaphoreTest.Permit>,
                RenewalContract<ExpirableSemaphoreTest.Permit>,
                WaiterContract<ExpirableSemaphoreTest.Permit> {

    static final class Permit implements RenewableContender {
        private final RPermitExpirableSemaphore semaphore;
        private final Duration lease;
        /** Starts as a well-formed id that was never granted, for a stranger to present. */
        private String id = UUID.randomUUID().toString().replace("-", "");

        Permit(RPermitExpirableSemaphore semaphore, Duration lease) {
            this.semaphore = semaphore;
            this.lease = lease;
        }

        @Override
        public boolean tryAcquire() throws InterruptedException {
            id = semaphore.tryAcquire(0, lease.toMillis(), MILLISECONDS);
            return id != null;
        }

        @Override
        public void acquire() throws InterruptedException {
            id = semaphore.acquire(lease.toMillis(), MILLISECONDS);
        }

        @Override
        public boolean renew(Duration newLease) {
            return semaphore.updateLeaseTime(id, newLease.toMillis(), MILLISECONDS);
        }

        @Override
        public void release() {
            semaphore.release(id);
        }

        @Override
        public void assertReleaseRefused() {
            assertFalse(semaphore.tryRelease(id));
        }
    }

    private static Client<Permit> connect(Server server, int permits) {
        Instance instance = Instance.start(server, config -> {});
        return new Client<>((name, lease) -> {
            RPermitExpirableSemaphore semaphore = instance.redisson().getPermitExpirableSemaphore(name);
            semaphore.trySetPermits(permits);
            return new Permit(semaphore, lease);
        }, instance::close);
    }

    @Override
    public Client<Permit> connect(Server server) {
        return connect(server, 1);
    }

    /** Its leases are scores in the client's time, which the auditor does not follow, so it must find nothing. */
    @Override
    public void draws(Server server, String... rules) {}

    @Override
    public Duration leaseLeft(Server server, Permit holder) {
        return Duration.ofMillis(holder.semaphore.getLeaseTime(holder.id));
    }

    @Test
    void asManyEnterAsThereArePermits(Server server) throws Exception {
        List<Client<Permit>> clients =
                List.of(server.closeAfterTest(connect(server, 3)), server.closeAfterTest(connect(server, 3)));
        Occupancy occupancy = new Occupancy(3);
        Background.race(8, thread -> () -> {
            Permit permit = clients.get(thread % 2).contender(LONG_LEASE);
            for (int round = 0; round < 5; round++) {
                permit.acquire();
                occupancy.visit();
                permit.release();
            }
        });
        assertEquals(3, occupancy.most());
    }
}
