package audit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

/** Bugs that are named on a green run, in which nothing goes wrong. */
@SuppressWarnings("deprecation") // SETNX is one of the bugs.
class HazardTest extends Program {
    @Test
    void setnxThenExpire() {
        server.draws("no-expiry");
        Jedis jedis = service();
        String token = newToken();
        assertEquals(1, jedis.setnx(KEY, token));
        jedis.expire(KEY, LEASE.toSeconds());
        assertTrue(release(jedis, token));
    }

    @Test
    void theKeyAsItsOwnValue() {
        server.draws("shared-token");
        Jedis jedis = service();
        assertTrue(take(jedis, KEY));
        assertTrue(release(jedis, KEY));
    }

    @Test
    void aConstantFromRivals() {
        server.draws("shared-token");
        for (Jedis jedis : List.of(service(), service())) {
            assertTrue(take(jedis, "111"));
            assertTrue(release(jedis, "111"));
        }
    }

    @Test
    void aPlainDel() {
        server.draws("blind-release");
        Jedis jedis = service();
        hold(jedis);
        assertEquals(1, jedis.del(KEY));
    }

    @Test
    void getThenDel() {
        server.draws("racy-release");
        Jedis jedis = service();
        String token = hold(jedis);
        assertEquals(token, jedis.get(KEY));
        assertEquals(1, jedis.del(KEY));
    }

    /** The mended form of all five above. */
    @Test
    void aRandomTokenALeaseAndAScript() {
        Jedis first = service();
        Jedis second = service();
        String token = hold(first);
        assertFalse(take(second, newToken()));
        assertTrue(release(first, token));
        assertTrue(release(second, hold(second)));
    }

    @Test
    void getThenDelUnderWatch() {
        Jedis jedis = service();
        String token = hold(jedis);
        jedis.watch(KEY);
        assertEquals(token, jedis.get(KEY));
        try (var transaction = jedis.multi()) {
            transaction.del(KEY);
            assertEquals(List.of(1L), transaction.exec());
        }
    }

    @Test
    void renewalByAPlainExpire() {
        server.draws("blind-renewal");
        Jedis jedis = service();
        String token = hold(jedis);
        work(1);
        assertEquals(1, jedis.expire(KEY, LEASE.toSeconds()));
        assertTrue(release(jedis, token));
    }

    @Test
    void renewalByAScript() {
        Jedis jedis = service();
        String token = hold(jedis);
        work(1);
        renew(jedis, token);
        assertTrue(release(jedis, token));
    }

    private boolean sell(Jedis jedis) {
        String token = hold(jedis);
        if (jedis.decr("stock") < 0) {
            return false;
        }
        release(jedis, token);
        return true;
    }

    private boolean sellAndFinallyRelease(Jedis jedis) {
        String token = hold(jedis);
        try {
            return jedis.decr("stock") >= 0;
        } finally {
            release(jedis, token);
        }
    }

    @Test
    void anEarlyReturnThatSkipsTheUnlock() {
        server.draws("leaked-lock");
        Jedis jedis = service();
        jedis.set("stock", "1");
        assertTrue(sell(jedis));
        assertFalse(sell(jedis));
    }

    @Test
    void anUnlockInFinally() {
        Jedis jedis = service();
        jedis.set("stock", "1");
        assertTrue(sellAndFinallyRelease(jedis));
        assertFalse(sellAndFinallyRelease(jedis));
        // A lock that had been left behind would now expire, and be a finding.
        work(3);
    }
}
