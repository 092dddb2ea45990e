package spring;

import harness.Server;
import harness.Waiting;
import java.time.Duration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** A started connection factory, as Spring Boot would make it, and the way to stop it. */
record Connections(RedisConnectionFactory factory, Runnable shutdown) implements AutoCloseable {
    static Connections overLettuce(Server server) {
        LettuceConnectionFactory factory = new LettuceConnectionFactory(
                address(server),
                LettuceClientConfiguration.builder().shutdownQuietPeriod(Duration.ZERO).build());
        factory.start();
        return new Connections(factory, factory::destroy);
    }

    static Connections overJedis(Server server) {
        JedisConnectionFactory factory = new JedisConnectionFactory(
                address(server),
                JedisClientConfiguration.builder()
                        .connectTimeout(Waiting.PATIENCE)
                        .readTimeout(Waiting.PATIENCE)
                        .usePooling()
                        .build());
        factory.start();
        return new Connections(factory, factory::destroy);
    }

    private static RedisStandaloneConfiguration address(Server server) {
        return new RedisStandaloneConfiguration(server.host(), server.port());
    }

    StringRedisTemplate template() {
        return new StringRedisTemplate(factory);
    }

    @Override
    public void close() {
        shutdown.run();
    }
}
