package portable;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

class ShopTest {
    @Test
    void sellsOne() throws IOException {
        // Unless this process and its children have the address, the bug is never reached.
        String url = System.getenv("REDIS_URL");
        List<String> echo = File.separatorChar == '/'
                ? List.of("sh", "-c", "echo $REDIS_URL") : List.of("cmd", "/c", "echo %REDIS_URL%");
        assertEquals(url, new String(new ProcessBuilder(echo).start().getInputStream().readAllBytes(), UTF_8).trim());

        try (Jedis redis = new Jedis(URI.create(url))) {
            redis.set("stock:7", "5");
            Shop.sell(redis, "7");
            assertEquals("4", redis.get("stock:7"));
        }
    }
}
