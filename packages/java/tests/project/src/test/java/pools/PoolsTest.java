package pools;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.lockyard.Yard;
import io.lettuce.core.RedisClient;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import locks.JedisLocks;
import locks.LettuceLocks;
import locks.Locks;
import locks.RedissonLocks;
import locks.TemplateLocks;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import redis.clients.jedis.JedisPool;

/** Twenty threads share a few connections. Each loses its lease, and then deletes the lock of the thread before it. */
class PoolsTest {
    private static final int THREADS = 20;

    @Test
    void jedis(Yard yard) throws Exception {
        try (JedisPool pool = new JedisPool(yard.uri(), 60_000)) {
            steal(yard, "jedis", new JedisLocks(pool));
        }
    }

    @Test
    void lettuce(Yard yard) throws Exception {
        RedisClient client = RedisClient.create(yard.uri().toString());
        steal(yard, "lettuce", new LettuceLocks(client.connect()));
        client.shutdown();
    }

    @Test
    void template(Yard yard) throws Exception {
        LettuceConnectionFactory connections = new LettuceConnectionFactory(yard.host(), yard.port());
        connections.afterPropertiesSet();
        steal(yard, "template", new TemplateLocks(new StringRedisTemplate(connections)));
        connections.destroy();
    }

    @Test
    void redisson(Yard yard) throws Exception {
        Config config = new Config();
        config.useSingleServer().setAddress(yard.uri().toString()).setTimeout(60_000)
                .setConnectionMinimumIdleSize(4).setConnectionPoolSize(4).setRetryInterval(60_000);
        RedissonClient client = Redisson.create(config);
        steal(yard, "redisson", new RedissonLocks(client));
        client.shutdown();
    }

    /** Threads and locks are named by letters, or the findings on their keys would be folded into one. */
    private static void steal(Yard yard, String client, Locks locks) throws Exception {
        CyclicBarrier all = new CyclicBarrier(THREADS);
        List<FutureTask<Void>> tasks = new ArrayList<>();
        for (int number = 0; number < THREADS; number++) {
            String own = "lock:" + client + ":" + name(number) + ":1";
            String next = "lock:" + client + ":" + name((number + 1) % THREADS) + ":1";
            FutureTask<Void> task = new FutureTask<>(() -> {
                assertTrue(locks.take(own));
                locks.count("visits:" + client);
                assertTrue(yard.expire(own));
                all.await(60, SECONDS);
                assertTrue(locks.take(next));
                locks.count("visits:" + client);
                all.await(60, SECONDS);
                locks.release(own);
                return null;
            });
            tasks.add(task);
            new Thread(task, name(number)).start();
        }
        for (FutureTask<Void> task : tasks) {
            task.get();
        }
    }

    private static String name(int number) {
        return "worker" + (char) ('g' + number);
    }
}
