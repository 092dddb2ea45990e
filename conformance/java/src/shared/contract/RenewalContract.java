package contract;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** For a library in which a holder can ask for more time. */
public interface RenewalContract<C extends RenewableContender> extends LockContract<C> {
    /** The key that the library makes of the lock's name. */
    default String key() {
        return NAME;
    }

    default Duration leaseLeft(Server server, C holder) {
        return Duration.ofMillis(server.observer().pttl(key()));
    }

    @Test
    default void renewalLengthensTheLease(Server server) throws Exception {
        C holder = newRival(server);
        assertTrue(holder.tryAcquire());
        Leases.assertFresh(LONG_LEASE, leaseLeft(server, holder));

        Duration longer = LONG_LEASE.multipliedBy(2);
        assertTrue(holder.renew(longer));
        Leases.assertFresh(longer, leaseLeft(server, holder));
        holder.release();
    }

    @Test
    default void aHolderThatOverranCannotRenewItsSuccessor(Server server) throws Exception {
        draws(server, "lease-overrun", "double-hold");
        C late = server.closeAfterTest(connect(server)).contender(shortLease());
        C successor = newRival(server);
        server.inNoTime(() -> assertTrue(late.tryAcquire()));
        takeOver(successor);

        assertFalse(late.renew(LONG_LEASE.multipliedBy(2)));
        Leases.assertFresh(LONG_LEASE, leaseLeft(server, successor));
        successor.release();
    }
}
