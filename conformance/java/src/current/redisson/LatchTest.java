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
import org.redisson.api.RCountDownLatch;

@ExtendWith(ServerExtension.class)
class LatchTest {
    private static RCountDownLatch open(Server server) {
        return Instance.open(server).getCountDownLatch("loaders");
    }

    @Test
    void onlyTheLastCountWakesTheWaiters(Server server) throws Exception {
        RCountDownLatch latch = open(server);
        assertTrue(latch.trySetCount(9));
        List<Background> waiters =
                List.of(Background.start(open(server)::await), Background.start(open(server)::await));
        server.awaitSubscriber();

        Background.race(8, thread -> latch::countDown);
        assertEquals(1, latch.getCount());
        waiters.forEach(Background::assertBlocked);

        latch.countDown();
        for (Background waiter : waiters) {
            waiter.assertFinishes();
        }
    }

    @Test
    void theCountCanBeSetAgainOnlyOnceItIsZero(Server server) {
        RCountDownLatch latch = open(server);
        RCountDownLatch other = open(server);
        assertTrue(latch.trySetCount(1));
        assertFalse(other.trySetCount(5));
        latch.countDown();
        assertTrue(other.trySetCount(5));
        assertEquals(5, latch.getCount());
    }
}
