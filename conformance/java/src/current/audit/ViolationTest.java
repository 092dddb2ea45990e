package audit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;

/** Bugs that need unlucky timing, which the clock and the fault rules supply. */
@SuppressWarnings("deprecation") // SETNX is one of the bugs.
class ViolationTest extends Program {
    @Test
    void sevenSecondsOfWorkOnALeaseOfThree() {
        server.draws("lease-overrun");
        Jedis jedis = service();
        String token = hold(jedis);
        work(7);
        assertFalse(release(jedis, token));
    }

    @Test
    void sevenSecondsOfWorkWithRenewals() {
        Jedis jedis = service();
        String token = hold(jedis);
        for (int second = 0; second < 7; second++) {
            work(1);
            renew(jedis, token);
        }
        assertTrue(release(jedis, token));
    }

    @Test
    void aHolderDiesBetweenSetnxAndExpire() {
        server.draws("no-expiry");
        yard.send("YARD.FAULT ADD BEFORE EXPIRE DISCONNECT");
        Jedis doomed = service();
        assertEquals(1, doomed.setnx(KEY, newToken()));
        assertThrows(JedisConnectionException.class, () -> doomed.expire(KEY, LEASE.toSeconds()));

        yard.advance(Duration.ofDays(365));
        assertEquals(0, service().setnx(KEY, newToken()));
    }

    @Test
    void aLeaseEndsBetweenGetAndDel() {
        server.draws("racy-release", "lease-overrun", "stolen-release", "double-hold");
        yard.send("YARD.FAULT ADD AFTER GET EXPIRE");
        Jedis first = service();
        String token = hold(first);
        assertEquals(token, first.get(KEY));
        hold(service());

        assertEquals(1, first.del(KEY));
    }

    /** The script saves the successor's lock. It cannot undo the overrun. */
    @Test
    void aLeaseEndsBeforeTheReleaseScript() {
        server.draws("lease-overrun", "double-hold");
        Jedis first = service();
        Jedis second = service();
        String token = hold(first);
        yard.send("YARD.EXPIRE " + KEY);
        String successor = hold(second);

        assertFalse(release(first, token));
        assertTrue(release(second, successor));
    }

    @Test
    void theFirstOfThreeServicesFreesTheThirdsLock() {
        server.draws("shared-token", "blind-release", "lease-overrun", "stolen-release", "double-hold");
        Jedis first = service();
        Jedis second = service();
        Jedis third = service();
        assertTrue(take(first, "111"));
        work(3);
        assertTrue(take(second, "111"));
        work(3);
        assertTrue(take(third, "111"));
        work(1);
        assertEquals(1, first.del(KEY));
        work(3);
        assertEquals(0, second.del(KEY));
        work(3);
        assertEquals(0, third.del(KEY));
    }

    private void loseTheReplyToSet(String token) {
        yard.send("YARD.FAULT ADD AFTER SET DISCONNECT");
        assertThrows(JedisConnectionException.class, () -> take(service(), token));
    }

    @Test
    void aRetryWaitsOutItsOwnLock() {
        server.draws("leaked-lock");
        loseTheReplyToSet(newToken());
        Jedis retry = service();
        assertFalse(take(retry, newToken()));
        work(3);
        assertTrue(release(retry, hold(retry)));
    }

    @Test
    void aRetryKnowsItsOwnLock() {
        String token = newToken();
        loseTheReplyToSet(token);
        Jedis retry = service();
        assertFalse(take(retry, token));
        assertEquals(token, retry.get(KEY));
        assertTrue(release(retry, token));
    }
}
