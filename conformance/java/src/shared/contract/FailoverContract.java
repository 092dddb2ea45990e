package contract;

import static contract.LockContract.LONG_LEASE;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.NeedsLockyard;
import harness.Server;
import harness.ServerExtension;
import harness.Waiting;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** For a client that finds its master through Sentinel. A failover moves the master to another port. */
@NeedsLockyard
@ExtendWith(ServerExtension.class)
public interface FailoverContract<C extends Contender> {
    Client<C> connect(Server server);

    /** Promotes the replica, and waits until each client has found it. */
    default void failOver(Server server, Client<?>... clients) {
        server.yard().send("YARD.NODE FAILOVER 0");
        for (Client<?> client : clients) {
            Waiting.until("the client finds the new master", () -> canLockSoon(client));
        }
    }

    /** A request sent as its connection drops may wait out the client's whole time-out, so it is left behind. */
    private static boolean canLockSoon(Client<?> client) {
        return CompletableFuture.supplyAsync(() -> canLock(client), probe -> new Thread(probe).start())
                .completeOnTimeout(false, 5, TimeUnit.SECONDS)
                .join();
    }

    private static boolean canLock(Client<?> client) {
        Contender probe = client.contender("probe:" + UUID.randomUUID(), LONG_LEASE);
        try {
            assertTrue(probe.tryAcquire());
        } catch (RuntimeException | InterruptedException notYet) {
            return false;
        }
        probe.release();
        return true;
    }

    @Test
    default void aLockThatTheReplicaHasSurvivesAFailover(Server server) throws Exception {
        Client<C> first = server.closeAfterTest(connect(server));
        Client<C> second = server.closeAfterTest(connect(server));
        C holder = first.contender(LONG_LEASE);
        C rival = second.contender(LONG_LEASE);
        assertTrue(holder.tryAcquire());

        failOver(server, first, second);
        assertFalse(rival.tryAcquire());
        holder.release();
        assertTrue(rival.tryAcquire());
        rival.release();
    }
}
