import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.net.URI;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

class NativeLockTest {
    @Test
    void takesExtendsAndReleases() {
        URI uri = Optional.ofNullable(System.getenv("REDIS_URL")).map(URI::create).orElseThrow(
                () -> new IllegalStateException("REDIS_URL is not set. Use: lockyard run -- mvn test"));
        // The socket's time-out must outlast WAIT.
        try (Jedis jedis = new Jedis(uri, 30_000)) {
            Long fence = (Long) jedis.sendCommand("LOCK.ACQUIRE"::getBytes, "payroll", "60000", "WAIT", "5000");
            assertNotNull(fence, "not had in 5 s");
            try {
                // Do the work here, and send the fence with each write.
                assertEquals(1L, jedis.sendCommand("LOCK.EXTEND"::getBytes, "payroll", fence.toString(), "60000"));
            } finally {
                assertEquals(1L, jedis.sendCommand("LOCK.RELEASE"::getBytes, "payroll", fence.toString()));
            }
        }
    }
}
