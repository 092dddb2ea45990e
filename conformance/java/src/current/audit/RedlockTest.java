package audit;

import static org.junit.jupiter.api.Assertions.assertEquals;

import harness.RunsOn;
import harness.Topology;
import java.net.URI;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;

/** Redlock on five nodes: three make a holder. */
@RunsOn(Topology.REDLOCK)
class RedlockTest extends Program {
    private boolean agrees(URI node, Predicate<Jedis> request) {
        try {
            return request.test(connect(node));
        } catch (JedisConnectionException down) {
            return false;
        }
    }

    private long grants(String token) {
        return server.uris().stream().filter(node -> agrees(node, jedis -> take(jedis, token))).count();
    }

    private long releases(String token) {
        return server.uris().stream().filter(node -> agrees(node, jedis -> release(jedis, token))).count();
    }

    private void onNodes(String action, int... nodes) {
        for (int node : nodes) {
            yard.send("YARD.NODE " + action + " " + node);
        }
    }

    /** Leaves a holder with nodes 0 to 2, and the other two free. */
    private String holdABareMajority() {
        String token = newToken();
        onNodes("KILL", 3, 4);
        assertEquals(3, grants(token));
        onNodes("START", 3, 4);
        return token;
    }

    private void assertGrantedTwice(String holder) {
        String rival = newToken();
        assertEquals(3, grants(rival));
        assertEquals(2, releases(holder));
        assertEquals(3, releases(rival));
    }

    @Test
    void aMinorityIsNoHolder() {
        String holder = holdABareMajority();
        String rival = newToken();
        assertEquals(2, grants(rival));
        assertEquals(2, releases(rival));
        assertEquals(3, releases(holder));
    }

    @Test
    void aNodeRestartsEmpty() {
        server.draws("double-hold");
        String holder = holdABareMajority();
        onNodes("KILL", 2);
        onNodes("START", 2);
        assertGrantedTwice(holder);
    }

    @Test
    void aNodeStaysDownUntilItsLocksAreOver() {
        String holder = holdABareMajority();
        onNodes("KILL", 2);
        String rival = newToken();
        assertEquals(2, grants(rival));
        assertEquals(2, releases(rival));
        assertEquals(2, releases(holder));
        work(3);
        onNodes("START", 2);
        assertEquals(5, grants(rival));
        assertEquals(5, releases(rival));
    }

    @Test
    void oneNodeJumpsAhead() {
        server.draws("double-hold");
        String holder = holdABareMajority();
        yard.send("YARD.CLOCK ADVANCE " + LEASE.toMillis() + " NODE 2");
        assertGrantedTwice(holder);
    }
}
