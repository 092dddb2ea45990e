package styles;

import java.net.URI;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import redis.clients.jedis.Jedis;

class Cleaner implements AfterEachCallback {
    static void clean() {
        try (Jedis redis = new Jedis(URI.create(System.getenv("REDIS_URL")), 60_000)) {
            redis.del("lock:invoice");
        }
    }

    @Override
    public void afterEach(ExtensionContext context) {
        clean();
    }
}
