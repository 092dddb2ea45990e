package faulty;

import static org.junit.jupiter.api.Assertions.assertThrows;

import io.lettuce.core.RedisClient;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.context.annotation.Bean;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;
import redis.clients.jedis.Jedis;

/** Each test must fail, even though it swallows the refusal or does nothing. */
class AddressInCodeTest {
    static final int PORT = Integer.parseInt(System.getenv("TEAM_REDIS_PORT"));

    @Test
    void jedis() {
        assertThrows(RuntimeException.class, () -> new Jedis("127.0.0.1", PORT).ping());
    }

    @Test
    void lettuce() {
        RedisClient client = RedisClient.create("redis://127.0.0.1:" + PORT);
        assertThrows(RuntimeException.class, client::connect);
        client.shutdown();
    }

    static class OwnFactory {
        @Bean
        LettuceConnectionFactory connections() {
            return new LettuceConnectionFactory("127.0.0.1", PORT);
        }
    }

    @Nested
    @SpringJUnitConfig(OwnFactory.class)
    class WithAFactory {
        @Test
        void neverRuns() {}
    }

    static class OwnRedisson {
        @Bean
        RedissonClient redisson() {
            Config config = new Config();
            config.useSingleServer().setAddress("redis://127.0.0.1:" + PORT).setRetryAttempts(0);
            return Redisson.create(config);
        }
    }

    @Nested
    @SpringJUnitConfig(OwnRedisson.class)
    class WithRedisson {
        @Test
        void neverRuns() {}
    }
}
