package spring;

import static org.junit.jupiter.api.Assertions.assertEquals;

import app.Application;
import dev.lockyard.Lockyard;
import dev.lockyard.Yard;
import java.util.UUID;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.test.context.ActiveProfiles;
import redis.clients.jedis.Jedis;

/** Each profile names the team's Redis in another way. */
class RedirectTest {
    static void assertWritesTo(Yard yard, StringRedisTemplate template, String factory) {
        assertEquals(factory, template.getConnectionFactory().getClass().getSimpleName());
        String value = UUID.randomUUID().toString();
        template.opsForValue().set("greeting", value);
        try (Jedis redis = new Jedis(yard.uri(), 60_000)) {
            assertEquals(value, redis.get("greeting"));
        }
    }

    @Test
    void anApplicationThatTheTestStartsItself(Yard yard) {
        try (ConfigurableApplicationContext context =
                SpringApplication.run(Application.class, "--spring.profiles.active=sentinel")) {
            assertWritesTo(yard, context.getBean(StringRedisTemplate.class), "RedissonConnectionFactory");
        }
    }

    @Nested
    @SpringBootTest(classes = Application.class)
    @ActiveProfiles("url")
    class ByUrl {
        @Test
        void lettuce(Yard yard, @Autowired StringRedisTemplate template) {
            assertWritesTo(yard, template, "LettuceConnectionFactory");
        }
    }

    @Nested
    @SpringBootTest(classes = Application.class)
    @ActiveProfiles("cluster")
    class AsACluster {
        @Test
        void jedis(Yard yard, @Autowired StringRedisTemplate template) {
            assertWritesTo(yard, template, "JedisConnectionFactory");
        }
    }

    @Nested
    @SpringBootTest(classes = Application.class)
    @ActiveProfiles("file")
    class InRedissonsOwnFile {
        @Test
        void redisson(Yard yard, @Autowired StringRedisTemplate template, @Autowired RedissonClient redisson) {
            assertWritesTo(yard, template, "RedissonConnectionFactory");
            assertEquals(45_000, redisson.getConfig().getLockWatchdogTimeout());
        }
    }

    @Nested
    @SpringBootTest(classes = Application.class)
    @ActiveProfiles("url")
    @Lockyard(flags = {"--sentinel", "main"})
    class ToSentinel {
        @Test
        void lettuce(Yard yard, @Autowired StringRedisTemplate template) {
            assertWritesTo(yard, template, "LettuceConnectionFactory");
        }
    }
}
