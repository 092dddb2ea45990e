package alone;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

class TeamRedisTest {
    @Test
    void writesToTheTeamsRedis() {
        try (Jedis redis = new Jedis("127.0.0.1", Integer.parseInt(System.getenv("TEAM_REDIS_PORT")), 60_000)) {
            assertEquals("OK", redis.set("server", System.getenv("REDIS_URL")));
        }
    }
}
