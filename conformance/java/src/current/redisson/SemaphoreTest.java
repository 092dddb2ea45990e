package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Background;
import harness.Server;
import harness.ServerExtension;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RSemaphore;

/** A plain counter: its permits have no owner and no lease, so nothing is refused, renewed or re-entered. */
@ExtendWith(ServerExtension.class)
class SemaphoreTest {
    private static final String NAME = "printers";

    private static RSemaphore open(Server server) {
        return Instance.open(server).getSemaphore(NAME);
    }

    @Test
    void asManyEnterAsThereArePermits(Server server) throws Exception {
        List<RSemaphore> clients = List.of(open(server), open(server));
        assertTrue(clients.get(0).trySetPermits(3));
        assertFalse(clients.get(1).trySetPermits(9));
        Occupancy occupancy = new Occupancy(3);
        Background.race(8, thread -> () -> {
            RSemaphore semaphore = clients.get(thread % 2);
            for (int round = 0; round < 5; round++) {
                semaphore.acquire();
                occupancy.visit();
                semaphore.release();
            }
        });
        assertEquals(3, occupancy.most());
        assertEquals(3, clients.get(0).availablePermits());
    }

    @Test
    void aReleaseWakesAWaiter(Server server) throws Exception {
        RSemaphore holder = open(server);
        assertTrue(holder.trySetPermits(1));
        assertTrue(holder.tryAcquire());
        Background waiter = blockedWaiter(server);
        holder.release();
        waiter.assertFinishes();
    }

    @Test
    void aDeadHoldersPermitIsLostUntilItIsReplaced(Server server) throws Exception {
        RSemaphore operator = open(server);
        assertTrue(operator.trySetPermits(1));
        Instance doomed = server.closeAfterTest(Instance.start(server, config -> {}));
        assertTrue(doomed.redisson().getSemaphore(NAME).tryAcquire());
        server.kill(doomed);

        Background waiter = blockedWaiter(server);
        operator.addPermits(1);
        waiter.assertFinishes();
    }

    private static Background blockedWaiter(Server server) {
        RSemaphore semaphore = open(server);
        Background waiter = Background.start(() -> {
            semaphore.acquire();
            semaphore.release();
        });
        server.awaitSubscriber();
        waiter.assertBlocked();
        return waiter;
    }
}
