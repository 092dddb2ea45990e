package staging;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.lockyard.Lockyard;
import dev.lockyard.Pause;
import dev.lockyard.Yard;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisSentinelPool;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.params.SetParams;

@Lockyard(nodes = 3, allow = "blind-release=lock:import:*", flags = {"--requirepass", "p@ss word"})
class YardTest {
    Jedis redis;

    @BeforeAll
    static void seed(Yard yard) {
        try (Jedis first = new Jedis(yard.uri(), 60_000)) {
            first.set("seed", "kept");
        }
    }

    @BeforeEach
    void connect(Yard yard) {
        redis = new Jedis(yard.uri(), 60_000);
    }

    @AfterEach
    void disconnect() {
        redis.close();
    }

    @Test
    void markingATestWipesNothing() {
        assertEquals("kept", redis.get("seed"));
    }

    @Test
    void theEnvironmentNamesThisClasssServer(Yard yard) {
        assertEquals(yard.uri().toString(), System.getenv("REDIS_URL"));
        assertEquals(3, yard.nodes().size());
    }

    @Test
    void anAllowedFindingFailsNothing() {
        redis.set("lock:import:1", "9f3c1a7e5b2d4c68", SetParams.setParams().nx().px(600_000));
        assertEquals(1, redis.del("lock:import:1"));
    }

    @Test
    void aLeaseIsEnded(Yard yard) {
        redis.setex("session", 600, "ada");
        assertTrue(yard.expire("session"));
        assertNull(redis.get("session"));
        assertFalse(yard.expire("session"));
    }

    @Test
    void oneNodesClockMovesAlone(Yard yard) {
        try (Jedis other = new Jedis(yard.node(1).uri(), 60_000)) {
            redis.setex("offer", 600, "open");
            other.setex("offer", 600, "open");
            yard.node(1).advance(Duration.ofMinutes(10));
            assertNull(other.get("offer"));
            assertEquals("open", redis.get("offer"));
        }
    }

    @RepeatedTest(2)
    void faultsAndKilledNodesEndWithTheirTest(Yard yard) {
        assertEquals("kept", redis.get("seed"));
        yard.before("GET").key("seed").skip(1).always().error("LOADING try later");
        assertEquals("kept", redis.get("seed"));
        assertThrows(JedisDataException.class, () -> redis.get("seed"));
        try (Jedis last = new Jedis(yard.node(2).uri(), 60_000)) {
            assertEquals("PONG", last.ping());
            yard.node(2).kill();
            assertThrows(JedisConnectionException.class, last::ping);
        }
    }

    @Test
    void aReplyIsLost(Yard yard) {
        yard.after("INCR").disconnect();
        try (Jedis unlucky = new Jedis(yard.uri(), 60_000)) {
            assertThrows(JedisConnectionException.class, () -> unlucky.incr("visits"));
        }
        assertEquals("1", redis.get("visits"));
    }

    @Test
    void aPauseThatIsNeverMetFailsAtOnce(Yard yard) {
        try (Pause pause = yard.before("EXEC").pause()) {
            assertThrows(AssertionError.class, () -> pause.runUntilPaused(redis::ping));
        }
    }

    @Test
    void badArgumentsAreExplained(Yard yard) {
        assertTrue(assertThrows(IllegalStateException.class, () -> yard.expect("typo")).getMessage().contains("typo"));
        assertThrows(IllegalArgumentException.class, () -> yard.node(3));
        assertThrows(IllegalArgumentException.class, () -> yard.before("GET").times(0));
    }

    @Nested
    @Lockyard(flags = {"--sentinel", "main"})
    class WithSentinel {
        @Test
        void aFailoverLosesWhatTheReplicaLacks(Yard yard) {
            yard.node(0).lag();
            redis.set("late", "write");
            yard.node(0).failover();
            try (JedisSentinelPool pool = new JedisSentinelPool("main", Set.copyOf(yard.sentinels()));
                    Jedis master = pool.getResource()) {
                assertNull(master.get("late"));
            }
        }
    }
}
