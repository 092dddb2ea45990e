package spring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.Client;
import contract.Leases;
import contract.RenewableContender;
import contract.RenewalContract;
import harness.NeedsLockyard;
import harness.Server;
import harness.Waiting;
import java.time.Duration;
import java.util.Optional;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.provider.redis.spring.RedisLockProvider;
import org.junit.jupiter.api.Test;

/**
 * ShedLock, told to check the owner when it renews and releases. It has no waiters and no re-entry,
 * and only one who once held the lock can ask to release it.
 */
class ShedLockTest implements RenewalContract<ShedLockTest.Job> {
    static final class Job implements RenewableContender {
        private final LockProvider provider;
        private final String name;
        private final Duration lease;
        private SimpleLock held;

        Job(LockProvider provider, String name, Duration lease) {
            this.provider = provider;
            this.name = name;
            this.lease = lease;
        }

        @Override
        public boolean tryAcquire() {
            return keep(provider.lock(new LockConfiguration(ClockProvider.now(), name, lease, Duration.ZERO)));
        }

        @Override
        public void acquire() {
            Waiting.spin(this::tryAcquire);
        }

        @Override
        public boolean renew(Duration newLease) {
            return keep(held.extend(newLease, Duration.ZERO));
        }

        @Override
        public void release() {
            held.unlock();
        }

        /** ShedLock does not say that it was refused: the lock's staying held is all there is to see. */
        @Override
        public void assertReleaseRefused() {
            held.unlock();
            assertFalse(tryAcquire());
        }

        private boolean keep(Optional<SimpleLock> granted) {
            held = granted.orElse(null);
            return granted.isPresent();
        }
    }

    @Override
    public Client<Job> connect(Server server) {
        Connections connections = Connections.overLettuce(server);
        LockProvider provider = safeProvider(connections);
        return new Client<>((name, lease) -> new Job(provider, name, lease), connections::close);
    }

    private static LockProvider safeProvider(Connections connections) {
        return new RedisLockProvider.Builder(connections.factory()).safeUpdate(true).build();
    }

    private static LockProvider defaultProvider(Server server) {
        return new RedisLockProvider(server.closeAfterTest(Connections.overLettuce(server)).factory());
    }

    @Override
    public String key() {
        return "job-lock:default:" + NAME;
    }

    /** ShedLock takes its own delay off the lease, and fails if nothing is left. */
    @Override
    public Duration shortLease() {
        return Duration.ofMillis(600);
    }

    @Test
    void aQuickJobKeepsItsLockForTheLeastTime(Server server) {
        LockProvider provider = safeProvider(server.closeAfterTest(Connections.overLettuce(server)));
        Duration atLeast = Duration.ofMinutes(3);
        LockConfiguration job = new LockConfiguration(ClockProvider.now(), NAME, LONG_LEASE, atLeast);
        provider.lock(job).orElseThrow().unlock();
        Leases.assertFresh(atLeast, server, key());
        assertEquals(Optional.empty(), provider.lock(job));
    }

    @Test
    @NeedsLockyard
    void theDefaultProviderReleasesASuccessorsLock(Server server) {
        server.draws("blind-release", "lease-overrun", "stolen-release", "double-hold");
        Job late = new Job(defaultProvider(server), NAME, LONG_LEASE);
        Job successor = new Job(defaultProvider(server), NAME, LONG_LEASE);
        assertTrue(late.tryAcquire());
        server.yard().send("YARD.EXPIRE " + key());
        assertTrue(successor.tryAcquire());

        late.release();
        assertEquals(0, server.observer().exists(key()));
    }

    /** ShedLock's default is unsafe: it renews by SET XX and releases by DEL, with no check of the owner. */
    @Test
    void theDefaultProviderRenewsAndReleases(Server server) {
        server.draws("blind-renewal", "blind-release");
        LockProvider provider = defaultProvider(server);
        Job holder = new Job(provider, NAME, LONG_LEASE);
        assertTrue(holder.tryAcquire());
        assertFalse(new Job(provider, NAME, LONG_LEASE).tryAcquire());

        Duration longer = LONG_LEASE.multipliedBy(2);
        assertTrue(holder.renew(longer));
        Leases.assertFresh(longer, server, key());
        holder.release();
        assertEquals(0, server.observer().exists(key()));
    }
}
