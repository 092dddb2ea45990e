package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.Leases;
import harness.Background;
import harness.NeedsLockyard;
import harness.Server;
import harness.Waiting;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

class MultiLockTest implements RLockContract {
    private static final String SECOND_NAME = "stock";

    @Override
    public RLock lock(RedissonClient redisson, String name) {
        return redisson.getMultiLock(redisson.getLock(name), redisson.getLock(SECOND_NAME));
    }

    /** Given a lease, it takes its locks and then sets each one's lease again, with no check of the owner. */
    @BeforeEach
    void expectItsHazard(Server server) {
        server.draws("blind-renewal");
    }

    /** Its unlock stops at the first lock that it has lost, and leaves the second to expire. */
    @Override
    public void draws(Server server, String... rules) {
        server.draws(rules);
        server.draws("leaked-lock");
    }

    @Test
    @NeedsLockyard
    void losingTheFirstLockLeaksTheSecond(Server server) throws Exception {
        server.draws("lease-overrun", "leaked-lock");
        Holder holder = newRival(server);
        // A leak shows only on a key that is released elsewhere.
        assertTrue(holder.tryAcquire());
        holder.release();
        assertTrue(holder.tryAcquire());
        server.yard().send("YARD.EXPIRE " + NAME);

        holder.assertReleaseRefused();
        assertEquals(1, server.observer().exists(SECOND_NAME));
    }

    @Test
    @NeedsLockyard
    void itsSecondStepCanChangeASuccessorsLease(Server server) throws Exception {
        server.draws("lease-overrun", "stolen-release", "double-hold");
        Duration lease = Duration.ofMinutes(1);
        Holder late = server.closeAfterTest(connect(server)).contender(lease);
        Holder successor = new Holder(Instance.open(server).getLock(NAME), LONG_LEASE);
        // The first script on this key takes the lock, and the second sets its lease.
        Object rule = server.yard().send("YARD.FAULT ADD BEFORE EVAL HOLD KEY " + NAME + " SKIP 1");
        Background taker = Background.start(() -> {
            assertTrue(late.tryAcquire());
            late.assertReleaseRefused();
        });
        assertEquals(1L, server.yard().send("YARD.FAULT WAIT " + rule + " " + Waiting.PATIENCE_MS));
        server.yard().send("YARD.EXPIRE " + NAME);
        assertTrue(successor.tryAcquire());
        server.yard().send("YARD.FAULT RESUME " + rule);
        taker.assertFinishes();

        Leases.assertFresh(lease, server, NAME);
        successor.release();
    }

    @Test
    void itTakesAllOfItsLocksOrNone(Server server) throws Exception {
        Holder both = newRival(server);
        RLock second = Instance.open(server).getLock(SECOND_NAME);
        second.lock();
        assertFalse(both.tryAcquire());
        assertEquals(0, server.observer().exists(NAME));

        second.unlock();
        assertTrue(both.tryAcquire());
        assertEquals(2, server.observer().exists(NAME, SECOND_NAME));
        both.release();
        assertEquals(0, server.observer().exists(NAME, SECOND_NAME));
    }
}
