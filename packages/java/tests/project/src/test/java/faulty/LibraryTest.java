package faulty;

import dev.lockyard.Yard;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.springframework.util.ReflectionUtils;
import redis.clients.jedis.Jedis;

class LibraryTest {
    @Test
    void locks(Yard yard) throws Exception {
        try (Jedis redis = new Jedis(yard.uri(), 60_000)) {
            // It stands for a library that sends a command of its own: here, a lock with no expiry.
            ReflectionUtils.invokeMethod(Jedis.class.getMethod("setnx", String.class, String.class), redis,
                    "lock:library", UUID.randomUUID().toString());
        }
    }
}
