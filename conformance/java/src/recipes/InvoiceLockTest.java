import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.net.URI;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

class InvoiceLockTest {
    final URI uri = Optional.ofNullable(System.getenv("REDIS_URL")).map(URI::create).orElseThrow(
            () -> new IllegalStateException("REDIS_URL is not set. Use: lockyard run --audit -- mvn test"));
    final Jedis jedis = new Jedis(uri, 30_000);

    // The code under test: a lock with a 3 s lease.
    String acquire() {
        String token = UUID.randomUUID().toString();
        return jedis.set("lock:invoice", token, SetParams.setParams().nx().px(3000)) == null ? null : token;
    }

    void release(String token) {
        String script = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end";
        jedis.eval(script, 1, "lock:invoice", token);
    }

    void yard(String command, String... arguments) {
        jedis.sendCommand(command::getBytes, arguments);
    }

    @BeforeEach
    void reset(TestInfo test) {
        yard("YARD.RESET", test.getDisplayName());
        yard("YARD.CLOCK", "FREEZE");
    }

    @AfterEach
    void audit() {
        try {
            yard("YARD.AUDIT", "CHECK");
        } finally {
            jedis.close();
        }
    }

    @Test
    void aSlowHolderCannotReleaseItsSuccessor() {
        yard("YARD.AUDIT", "EXPECT", "lease-overrun");
        yard("YARD.AUDIT", "EXPECT", "double-hold");
        String slow = acquire();
        yard("YARD.CLOCK", "ADVANCE", "2999");
        assertNull(acquire());
        yard("YARD.CLOCK", "ADVANCE", "1");
        String successor = acquire();
        assertNotNull(successor);

        release(slow);
        assertEquals(successor, jedis.get("lock:invoice"));
        release(successor);
    }
}
