package contract;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import harness.ServerExtension;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * What every lock must do. A library's test class implements this, and the other contracts that fit it.
 *
 * <p>No test needs a step to finish in time: a lease is either too long to end, or is meant to end.
 */
@ExtendWith(ServerExtension.class)
public interface LockContract<C extends Contender> {
    String NAME = "orders";
    /** Outlasts a test's time-out, so only a release can free a lock that has it. */
    Duration LONG_LEASE = Duration.ofMinutes(5);

    Client<C> connect(Server server);

    default Duration shortLease() {
        return Duration.ofMillis(200);
    }

    /** Gets a lock whose holder will never release it. */
    default void takeOver(C heir) throws InterruptedException {
        heir.acquire();
    }

    /** Names the audit rules that a test of this contract breaks on purpose. */
    default void draws(Server server, String... rules) {
        server.draws(rules);
    }

    /** A contender with a long lease, in a client of its own. */
    default C newRival(Server server) {
        return server.closeAfterTest(connect(server)).contender(LONG_LEASE);
    }

    @Test
    default void aHeldLockIsRefusedUntilItIsReleased(Server server) throws Exception {
        C holder = newRival(server);
        C rival = newRival(server);
        assertTrue(holder.tryAcquire());
        assertFalse(rival.tryAcquire());
        holder.release();
        assertTrue(rival.tryAcquire());
        rival.release();
    }

    @Test
    default void contendersNeverOverlap(Server server) throws Exception {
        List<Client<C>> clients =
                List.of(server.closeAfterTest(connect(server)), server.closeAfterTest(connect(server)));
        assertEquals(60, GuardedCounter.count(server, clients, 6, 10));
    }

    @Test
    default void aDeadHoldersLockPassesOnWhenItsLeaseEnds(Server server) throws Exception {
        draws(server, "leaked-lock");
        C heir = newRival(server);
        Client<C> doomed = server.closeAfterTest(connect(server));
        C holder = doomed.contender(shortLease());

        long startMs = System.currentTimeMillis();
        server.inNoTime(() -> assertTrue(holder.tryAcquire()));
        server.kill(doomed);
        takeOver(heir);
        long waitedMs = System.currentTimeMillis() - startMs;
        heir.release();

        // A library that turns a lease into a deadline and back rounds it down.
        long roundingMs = 2;
        assertTrue(waitedMs >= shortLease().toMillis() - roundingMs, "the lease ended after " + waitedMs + " ms");
    }

    @Test
    default void aHolderThatOverranCannotReleaseItsSuccessor(Server server) throws Exception {
        draws(server, "lease-overrun", "double-hold");
        C late = server.closeAfterTest(connect(server)).contender(shortLease());
        C successor = newRival(server);
        server.inNoTime(() -> assertTrue(late.tryAcquire()));
        takeOver(successor);

        late.assertReleaseRefused();
        assertFalse(late.tryAcquire());
        successor.release();
    }
}
